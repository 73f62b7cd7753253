import { rootCertificates } from "node:tls";
import { base64 } from "../../src/api/kubernetes/core.js";
import { casesFor } from "./cases.js";

const { good, bad, badBeyondCel } = casesFor("Issuer");

const entry = { name: "credentials", key: "value" };
// The comment puts + and / into the base64, which the URL-safe alphabet lacks.
const commented = base64(`# ~~~???\n${rootCertificates[0]}`);
const caBundle = base64(`${rootCertificates[0]}`);

const acme = (fields: object) => ({
  acme: { server: "https://acme.test/dir", privateKeySecretRef: { name: "account" }, ...fields },
});
const solver = (fields: object) => acme({ solvers: [fields] });
const dns01 = (fields: object) => solver({ dns01: fields });
const rfc2136 = (fields: object) => dns01({ rfc2136: { nameserver: "ns.test", ...fields } });
const azure = (fields: object) =>
  dns01({ azureDNS: { subscriptionID: "s", resourceGroupName: "r", ...fields } });
const SOLVER = "spec.acme.solvers[0]";
const DNS = `${SOLVER}.dns01`;

const vault = (fields: object) => ({
  vault: { server: "https://vault.test", path: "pki/sign/web", auth: { tokenSecretRef: entry }, ...fields },
});

const types = [
  good("selfSigned", { selfSigned: {} }),
  good("ca", { ca: { secretName: "ca", ocspServers: ["http://ocsp.test"] } }),
  good("venafi", { venafi: { zone: "z", cloud: { apiTokenSecretRef: entry } } }),
  bad("no type", "spec", {}),
  bad("a type with no value", "spec", { selfSigned: null }),
  bad("two types", "spec", { selfSigned: {}, ca: { secretName: "ca" } }),
  bad("a CA without a Secret", "spec.ca.secretName", { ca: {} }),
  bad("an empty OCSP URL", "spec.ca.ocspServers[0]", { ca: { secretName: "ca", ocspServers: [""] } }),
  bad("Venafi without a service", "spec.venafi", { venafi: { zone: "z" } }),
];

const acmeCases = [
  good("ACME with its own CA", acme({ caBundle: commented, skipTLSVerify: false })),
  good(
    "a pod template",
    solver({ http01: { ingress: { class: "a/b", podTemplate: { spec: { affinity: {} } } } } }),
  ),
  good(
    "a route",
    solver({ http01: { gatewayHTTPRoute: { parentRefs: [{ name: "g" }] } }, waitInsteadOfSelfCheck: "2m" }),
  ),
  good(
    "a webhook's own settings",
    dns01({ webhook: { groupName: "g", solverName: "s", config: { a: [1, null] } } }),
  ),
  good("Route 53 as Go writes it", dns01({ route53: { secretAccessKeySecretRef: { name: "" } } })),
  good(
    "signed updates",
    rfc2136({
      nameserver: "[::1]:53",
      tsigKeyName: "k",
      tsigAlgorithm: "hmacsha256",
      tsigSecretSecretRef: entry,
    }),
  ),
  good("a service principal", azure({ clientID: "c", tenantID: "t", clientSecretSecretRef: entry })),
  bad("ACME without a server", "spec.acme.server", acme({ server: "" })),
  bad("a CA bundle that is not checked", "spec.acme.skipTLSVerify", acme({ caBundle, skipTLSVerify: true })),
  bad("a CA bundle in plain PEM", "spec.acme.caBundle", acme({ caBundle: rootCertificates[0] })),
  badBeyondCel("a CA bundle without a certificate", "spec.acme.caBundle", acme({ caBundle: base64("text") })),
  bad(
    "a binding without its entry",
    "spec.acme.externalAccountBinding.keySecretRef.key",
    acme({ externalAccountBinding: { keyID: "k", keySecretRef: { name: "a" } } }),
  ),
  bad("a solver of no type", SOLVER, solver({ selector: {} })),
  bad(
    "a negative wait",
    `${SOLVER}.waitInsteadOfSelfCheck`,
    solver({ http01: { ingress: {} }, waitInsteadOfSelfCheck: "-1s" }),
  ),
  bad("HTTP-01 without a way in", `${SOLVER}.http01`, solver({ http01: {} })),
  bad(
    "a class and a name",
    `${SOLVER}.http01.ingress`,
    solver({ http01: { ingress: { class: "a", name: "b" } } }),
  ),
  bad(
    "a slash in ingressClassName",
    `${SOLVER}.http01.ingress.ingressClassName`,
    solver({ http01: { ingress: { ingressClassName: "a/b" } } }),
  ),
  bad(
    "a load balancer for a solver",
    `${SOLVER}.http01.ingress.serviceType`,
    solver({ http01: { ingress: { serviceType: "LoadBalancer" } } }),
  ),
  bad("two DNS providers", DNS, dns01({ route53: {}, cloudDNS: { project: "p" } })),
  bad(
    "two access key IDs",
    `${DNS}.route53.accessKeyID`,
    dns01({ route53: { accessKeyID: "a", accessKeyIDSecretRef: entry } }),
  ),
  bad("Cloudflare without credentials", `${DNS}.cloudflare`, dns01({ cloudflare: {} })),
  bad(
    "an API key without its account",
    `${DNS}.cloudflare.email`,
    dns01({ cloudflare: { apiKeySecretRef: entry } }),
  ),
  bad("half a service principal", `${DNS}.azureDNS`, azure({ clientID: "c" })),
  bad(
    "a managed identity named twice",
    `${DNS}.azureDNS.managedIdentity.resourceID`,
    azure({ managedIdentity: { clientID: "c", resourceID: "r" } }),
  ),
  bad(
    "an IPv6 nameserver without brackets",
    `${DNS}.rfc2136.nameserver`,
    rfc2136({ nameserver: "2001:db8::1" }),
  ),
  bad("an unknown TSIG algorithm", `${DNS}.rfc2136.tsigAlgorithm`, rfc2136({ tsigAlgorithm: "sha3" })),
  bad("a TSIG name without a key", `${DNS}.rfc2136.tsigSecretSecretRef`, rfc2136({ tsigKeyName: "k" })),
  bad("a TSIG key without a name", `${DNS}.rfc2136.tsigKeyName`, rfc2136({ tsigSecretSecretRef: entry })),
];

const vaultCases = [
  good("Vault with its own CA", vault({ caBundle: commented })),
  good(
    "a service account as Go writes it",
    vault({ auth: { kubernetes: { role: "r", serviceAccountRef: { name: "a" }, secretRef: { name: "" } } } }),
  ),
  bad("Vault without a login", "spec.vault.auth", vault({ auth: {} })),
  bad("a path that climbs", "spec.vault.path", vault({ path: "pki/../sys" })),
  bad("two CA bundles", "spec.vault.caBundleSecretRef", vault({ caBundle, caBundleSecretRef: entry })),
  bad(
    "a client certificate without a key",
    "spec.vault.clientKeySecretRef",
    vault({ clientCertSecretRef: entry }),
  ),
  bad(
    "a Kubernetes login without a token",
    "spec.vault.auth.kubernetes",
    vault({ auth: { kubernetes: { role: "r" } } }),
  ),
  bad(
    "an AWS login without its IAM role",
    "spec.vault.auth.aws.iamRoleArn",
    vault({ auth: { aws: { role: "r", serviceAccountRef: { name: "a" } } } }),
  ),
];

export const issuerCases = [...types, ...acmeCases, ...vaultCases];
