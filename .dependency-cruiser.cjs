const features = [
  "certificates",
  "policy",
  "issuers",
  "rotation",
  "revocation",
  "trust",
  "secret-sync",
  "ingress",
  "insight",
  "restart",
];

/** From the top down. A folder imports only from the layers below its own. */
const layers = [
  ["cli"],
  ["preflight"],
  features,
  ["authority"],
  ["issuer-sdk", "acme"],
  ["runtime"],
  ["store"],
  ["api"],
  ["pki"],
  ["network", "concurrency"],
  ["time"],
];

const layerRules = layers.flatMap((layer, depth) =>
  layer.map((folder) => ({
    name: `${folder}-imports-downwards`,
    severity: "error",
    from: { path: `^src/${folder}/` },
    to: {
      path: `^src/(${layers
        .slice(0, depth + 1)
        .flat()
        .join("|")})/`,
      pathNot: `^src/${folder}/`,
    },
  })),
);

/** Inside the proxy: which folders of src/ingress each may not import. */
const ingressRules = Object.entries({
  model: "(?!model/)",
  haproxy: "(?!(haproxy|model)/)",
  inputs: "(haproxy|keys|sources|nginx|gateway|acme)/",
  keys: "(haproxy|sources|nginx|gateway|acme)/",
  sources: "(haproxy|nginx|gateway|acme)/",
  nginx: "(haproxy|gateway|acme)/",
}).map(([folder, forbidden]) => ({
  name: `ingress-${folder}-keeps-its-layer`,
  severity: "error",
  from: { path: `^src/ingress/${folder}/` },
  to: { path: `^src/ingress/${forbidden}` },
}));

module.exports = {
  forbidden: [
    ...layerRules,
    ...ingressRules,
    {
      name: "dialects-know-no-haproxy",
      severity: "error",
      from: { path: "^src/ingress/(?!haproxy/)[^/]+/" },
      to: { path: "^src/ingress/haproxy/" },
    },
    {
      name: "no-cycles",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: {
    exclude: "\\.test\\.ts$",
    includeOnly: "^src/",
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
