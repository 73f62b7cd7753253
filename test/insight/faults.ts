import { dnsIssuer, rfc2136 } from "../acme/setting.js";
import { gateway, http, https, route } from "../gateway/objects.js";
import { ingress, service } from "../harness/haproxy.js";
import { caIssuer, certificate, issuer, secret, servedBy, tlsSecret } from "./objects.js";

const web = (spec = {}, metadata = {}) => certificate("web", spec, metadata);
const named = (object, name, more = {}) => ({ ...object, metadata: { ...object.metadata, name, ...more } });
const http01 = [{ http01: { ingress: {} } }];

function acme({ pebble }, settings, dnsName) {
  const account = {
    server: pebble.server,
    caBundle: pebble.caBundle,
    privateKeySecretRef: { name: "account" },
  };
  return [issuer("ca", { acme: { ...account, solvers: http01, ...settings } }), web({ dnsNames: [dnsName] })];
}

function trusted(name, source) {
  const spec = { sources: [{ secret: source }], target: { configMap: { key: "ca.pem" } } };
  return { apiVersion: "trust.cert-manager.io/v1alpha1", kind: "Bundle", metadata: { name }, spec };
}

/**
 * Real faults, each in a namespace of its own: the objects that make it, and what `explain` must find.
 * `expected` is the link's kind, then patterns for the cause and for the advice. `reason` is the verdict on the
 * Certificate `web`. `earlier` are the objects of a run before the fault.
 */
export const faults = [
  {
    fault: "a misspelt issuer",
    reason: "IssuerNotFound",
    objects: ({ ca }) => [
      tlsSecret("ca", ca),
      issuer("internal", { ca: { secretName: "ca" } }),
      web({ issuerRef: { name: "intrenal" } }),
    ],
    expected: ["Issuer", /no Issuer named intrenal/, /Did you mean "internal"/],
  },
  {
    fault: "an Issuer in the wrong namespace",
    reason: "IssuerNotFound",
    objects: () => [
      named(issuer("", { selfSigned: {} }), "far", { namespace: "platform" }),
      web({ issuerRef: { name: "far" } }),
    ],
    expected: ["Issuer", /of that name in platform/, /serves only its own namespace/],
  },
  {
    fault: "a ClusterIssuer named as an Issuer",
    reason: "IssuerNotFound",
    objects: () => [
      issuer("shared", { selfSigned: {} }, "ClusterIssuer"),
      web({ issuerRef: { name: "shared" } }),
    ],
    expected: ["Issuer", /the ClusterIssuer shared exists/, /kind to ClusterIssuer/],
  },
  {
    fault: "a CA issuer without its Secret",
    reason: "IssuerNotReady",
    objects: () => [issuer("ca", { ca: { secretName: "lost" } }), web()],
    expected: ["Issuer", /lost/, /Create that Secret/],
  },
  {
    fault: "an issuer that is removed after it has issued",
    reason: "IssuerNotFound",
    earlier: ({ ca }) => [...caIssuer(ca), web()],
    objects: () => [web()],
    expected: ["Issuer", /no Issuer named ca/, /Issuer/],
  },
  {
    fault: "a CA's Secret that is removed after it has issued",
    reason: "IssuerNotReady",
    earlier: ({ ca }) => [...caIssuer(ca), web()],
    objects: () => [issuer("ca", { ca: { secretName: "ca" } }), web()],
    expected: ["Issuer", /Secret/, /Create that Secret/],
  },
  {
    fault: "a CA with two days left",
    namespace: "ending",
    reason: "CAExpiring",
    objects: ({ endingCa }) => [...caIssuer(endingCa), web()],
    expected: [
      "Certificate",
      /in Secret ending\/ca expires at .* no Certificate renews it/,
      /Renew the issuer's CA/,
    ],
  },
  {
    fault: "a CA whose own Certificate has no issuer",
    reason: "IssuerNotReady",
    objects: () => [
      issuer("ca", { ca: { secretName: "root" } }),
      certificate("root", { isCA: true, issuerRef: { name: "bootstrap" } }),
      web(),
    ],
    expected: ["Issuer", /no Issuer named bootstrap/, /Create it/],
  },
  {
    fault: "a CA that is to sign itself",
    reason: "IssuerNotReady",
    objects: () => [issuer("ca", { ca: { secretName: "web" } }), web({ isCA: true })],
    expected: ["Certificate", /this same issuer/, /SelfSigned/],
  },
  {
    fault: "an external issuer that is not running",
    reason: "Issuing",
    objects: () => [web({ issuerRef: { name: "hsm", kind: "HsmIssuer", group: "hsm.test" } })],
    expected: ["CertificateRequest", /No issuer has taken it up/, /controller of HsmIssuer.hsm.test/],
  },
  {
    fault: "a request that nobody approves",
    reason: "Issuing",
    namespace: "unapproved",
    objects: () => [web({ issuerRef: { name: "hsm", kind: "HsmIssuer", group: "hsm.test" } })],
    expected: ["CertificateRequest", /Nobody has approved/, /certloom approve/],
  },
  {
    fault: "a denied request",
    reason: "Denied",
    namespace: "denied",
    objects: () => [web({ issuerRef: { name: "hsm", kind: "HsmIssuer", group: "hsm.test" } })],
    expected: ["CertificateRequest", /denied: .*not this team's name/, /approver/],
  },
  {
    fault: "a name that the CA may not sign",
    reason: "Failed",
    objects: ({ constrainedCa }) => [...caIssuer(constrainedCa), web()],
    expected: ["CertificateRequest", /web\.test/, /certloom renew/],
  },
  {
    fault: "a wrong TSIG key",
    reason: "Issuing",
    objects: ({ setting }) => [
      secret("tsig", { secret: Buffer.alloc(32, 7).toString("base64") }),
      ...acme(setting, { solvers: [rfc2136(setting.bind)] }, "tsig.example.test"),
    ],
    expected: ["Challenge", /NOTAUTH/, /does not accept the TSIG key/],
  },
  {
    fault: "a challenge answered 404",
    reason: "Issuing",
    objects: ({ setting }) => acme(setting, {}, "lost.example.test"),
    expected: ["Challenge", /HTTP 404/, /Another server or route answers/],
  },
  {
    fault: "a closed port 80",
    reason: "Issuing",
    objects: ({ setting }) => acme(setting, {}, "closed.example.test"),
    expected: ["Challenge", /ECONNREFUSED/, /Port 80/],
  },
  {
    fault: "a wildcard without a DNS solver",
    reason: "Issuing",
    objects: ({ setting }) => acme(setting, {}, "*.example.test"),
    expected: ["Order", /solvers is for \*\.example\.test/, /wildcard needs DNS-01/],
  },
  {
    fault: "a rate limit",
    reason: "Issuing",
    objects: ({ setting, proxy }) => acme(setting, { server: proxy.server }, "busy.example.test"),
    expected: ["Order", /Rate limited until .*too many certificates/, /^Wait/],
  },
  {
    fault: "a name that the ACME server rejects",
    reason: "Failed",
    objects: ({ setting }) => [
      ...dnsIssuer(setting),
      web({ issuerRef: { name: "acme" }, dnsNames: ["banned.example.test"] }),
    ],
    expected: ["Order", /rejectedIdentifier/, /does not issue for this name/],
  },
  {
    fault: "an ACME server that is not trusted",
    reason: "IssuerNotReady",
    objects: ({ setting }) => acme(setting, { caBundle: undefined }, "any.example.test"),
    expected: ["Issuer", /self-signed/, /caBundle/],
  },
  {
    fault: "a contested Secret",
    reason: "DuplicateSecretName",
    objects: ({ ca }) => [...caIssuer(ca), certificate("first", { secretName: "web" }), web()],
    expected: ["Secret", /belongs to Certificate first/, /secretName of its own/],
  },
  {
    fault: "a keystore without its password",
    reason: "KeystoreFailed",
    objects: ({ ca }) => [
      ...caIssuer(ca),
      web({ keystores: { pkcs12: { create: true, passwordSecretRef: { name: "pass", key: "p" } } } }),
    ],
    expected: ["Certificate", /pass/, /passwordSecretRef/],
  },
  {
    fault: "a Secret whose key is another certificate's",
    subject: { kind: "secret" },
    objects: ({ ca, other }) => [tlsSecret("web", { cert: other.cert, key: ca.key })],
    expected: ["Secret", /not the key of tls.crt/, /valid key pair/],
  },
  {
    fault: "a copy whose name is taken",
    reason: "CopyFailed",
    namespace: "copied",
    objects: ({ ca }) => [
      ...caIssuer(ca),
      web(),
      named(secret("", { note: "mine" }), "web", { namespace: "occupied" }),
      {
        apiVersion: "certloom.dev/v1alpha1",
        kind: "SecretSync",
        metadata: { name: "spread" },
        spec: {
          secret: { namespace: "copied", name: "web" },
          namespaceSelector: {
            matchExpressions: [
              { key: "kubernetes.io/metadata.name", operator: "In", values: ["occupied", "platform"] },
            ],
          },
        },
      },
    ],
    expected: ["Copy", /./, /SecretSync spread/],
  },
  {
    fault: "a Bundle that reads an entry which is not there",
    reason: "BundleNotSynced",
    namespace: "cert-manager",
    objects: ({ ca }) => [...caIssuer(ca), web(), trusted("roots", { name: "web", key: "root.pem" })],
    expected: ["Bundle", /root\.pem/, /Mend the source/],
  },
  {
    fault: "an Ingress whose Secret nobody writes",
    subject: { kind: "ingress" },
    objects: () => [ingress("web", { "bare.test": "web" }, { tls: "nobody" })],
    expected: ["Secret", /no Certificate writes it/, /Annotate the Ingress/],
  },
  {
    fault: "a host without TLS",
    subject: { kind: "host", name: "plain.test" },
    objects: () => [ingress("web", { "plain.test": "web" })],
    expected: ["Ingress", /names no Secret for plain.test/, /spec.tls/],
  },
  {
    fault: "a host that the certificate is not for",
    reason: "WrongName",
    subject: { name: "shop.test" },
    objects: ({ ca }) => [...caIssuer(ca), web(), ingress("web", { "shop.test": "web" }, { tls: "web" })],
    expected: ["Ingress", /serves shop.test, but the certificate is for web.test/, /Add shop.test/],
  },
  {
    fault: "a Gateway whose Secret nobody writes",
    subject: { kind: "gateway", name: "edge" },
    objects: () => [gateway([https("bare.edge.test", [{ name: "nobody" }])])],
    expected: ["Secret", /no Certificate writes it/, /Annotate the Gateway/],
  },
  {
    fault: "a route on a Gateway without TLS",
    subject: { name: "plain.edge.test" },
    objects: () => [gateway([http()]), route("HTTPRoute", "web", { hostnames: ["plain.edge.test"] })],
    expected: ["Gateway", /no listener with a Secret for plain.edge.test/, /Add an HTTPS listener/],
  },
  {
    fault: "a route for a host that the listener's certificate is not for",
    subject: { name: "new.edge.test" },
    objects: ({ ca }) => [
      ...caIssuer(ca),
      web(),
      gateway([https(undefined, [{ name: "web" }])]),
      route("HTTPRoute", "web", { hostnames: ["web.test", "new.edge.test"] }),
    ],
    expected: ["Gateway", /serves new.edge.test, but the certificate is for web.test/, /Add new.edge.test/],
  },
  {
    fault: "a stale server",
    reason: "Stale",
    namespace: "stale",
    objects: ({ ca, staleServer }) => [
      ...caIssuer(ca),
      web({}, servedBy("web:80")),
      ...service("web", staleServer),
    ],
    expected: ["Service", /presents "CN=other" .* which expires at/, /load its files again/],
  },
  {
    fault: "a served-by that names no Service",
    reason: "ServedByMisconfigured",
    objects: ({ ca }) => [...caIssuer(ca), web({}, servedBy("wbe:443"))],
    expected: [
      "Annotation",
      /wbe, named in certloom.dev\/served-by, does not exist/,
      /Correct the annotation/,
    ],
  },
].map((each, index) => ({ namespace: `fault-${index}`, ...each }));
