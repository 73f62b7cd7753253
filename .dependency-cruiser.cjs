const features = [
  "certificates",
  "policy",
  "issuers",
  "rotation",
  "trust",
  "secret-sync",
  "ingress",
  "insight",
];

/** From the top down. A folder imports only from the layers below its own. */
const layers = [
  ["cli"],
  features,
  ["authority"],
  ["issuer-sdk"],
  ["runtime"],
  ["store"],
  ["api"],
  ["pki"],
  ["network", "time"],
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

module.exports = {
  forbidden: [
    ...layerRules,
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
