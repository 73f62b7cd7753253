import { ingress, secret, service } from "../harness/haproxy.js";
import type { Manifest } from "../harness/index.js";
import { caIssuer, leaf, root, staged } from "../rotation/objects.js";
import { bundle, TRUST, targetIn } from "../trust/objects.js";

// Nothing recorded may fall due: a CA lasts 100 years, a leaf 80, and a soak 45.
const CA_LIFETIME = { duration: "876000h" };
const LIFETIME = { duration: "700800h" };
export const ENDLESS_SOAK = "394200h";

const inNamespace = (namespace: string, objects: Manifest[]) =>
  objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace } }));

/** A ClusterIssuer that is recorded in the step Trust, with a Bundle, a copy and a ClusterTrustBundle. */
function mesh(): Manifest[] {
  const issuerRef = { kind: "ClusterIssuer", name: "mesh" };
  const annotations = staged(ENDLESS_SOAK, { "certloom.dev/signer-name": "example.com/mesh" });
  return [
    ...root(TRUST, { ...CA_LIFETIME, commonName: "mesh" }),
    caIssuer("ClusterIssuer", "mesh", "root", annotations),
    leaf("web", issuerRef, LIFETIME, { namespace: "shop" }),
    bundle("roots", [{ secret: { name: "root", key: "ca.crt" } }], targetIn("shop")),
    {
      apiVersion: "certloom.dev/v1alpha1",
      kind: "SecretSync",
      metadata: { name: "web" },
      spec: {
        secret: { namespace: "shop", name: "web" },
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "billing" } },
      },
    },
  ];
}

/** An Issuer that is recorded in the step Retire. */
function billing(): Manifest[] {
  return inNamespace("billing", [
    ...root("billing", { ...CA_LIFETIME, commonName: "billing" }),
    caIssuer("Issuer", "billing", "root", staged(ENDLESS_SOAK)),
    leaf("api", { name: "billing" }, LIFETIME),
  ]);
}

/** A CA that does not rotate, and Certificates of many shapes. */
function office(): Manifest[] {
  const issued = (name: string, spec: Manifest) => leaf(name, { name: "office" }, { ...LIFETIME, ...spec });
  const keystore = { create: true, passwordSecretRef: { name: "password", key: "password" } };
  const site = ingress("site", { "site.test": "site" }, { tls: "site" });
  Object.assign(site.metadata.annotations, {
    "cert-manager.io/issuer": "office",
    "cert-manager.io/duration": LIFETIME.duration,
  });
  return inNamespace("default", [
    ...root("default", { ...CA_LIFETIME, commonName: "office" }),
    caIssuer("Issuer", "office", "root"),
    secret("password", { password: "changeit" }),
    issued("java", { privateKey: { algorithm: "RSA" }, keystores: { jks: keystore, pkcs12: keystore } }),
    issued("names", {
      privateKey: { algorithm: "Ed25519", encoding: "PKCS8", rotationPolicy: "Never" },
      subject: { organizations: ["Example, Inc."] },
      ipAddresses: ["192.0.2.7", "2001:db8::7"],
      uris: ["spiffe://example.com/names"],
      emailAddresses: ["names@example.com"],
      usages: ["digital signature", "client auth"],
      additionalOutputFormats: [{ type: "DER" }, { type: "CombinedPEM" }],
      secretTemplate: { labels: { app: "names" } },
    }),
    site,
    ...service("site", []),
  ]);
}

/** What a release is given when it is recorded. The tests read the recorded copy, so this may change. */
export function manifestsToRecord(): Manifest[] {
  const namespaces = [TRUST, "shop", "billing"].map((name) => ({
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name },
  }));
  return [...namespaces, ...mesh(), ...billing(), ...office()];
}
