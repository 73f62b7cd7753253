import { dnsIssuer } from "../acme/setting.js";
import { caIssuer, certificate } from "../certificates/objects.js";
import { ingress, service } from "../harness/haproxy.js";
import { isLong } from "./chance.js";

const named = (stem, count) => Array.from({ length: count }, (_, index) => `${stem}-${index}`);

/** Certificates from the CA issuer. The first is served, copied, and the source of the Bundle. */
export const privateNames = named("site", isLong ? 980 : 20);
/** Certificates from the ACME issuer. */
export const publicNames = named("public", isLong ? 20 : 5);

/** Certificates that renew by their timer, every 20 seconds. */
export const briefNames = named("brief", isLong ? 5 : 1);
/** Namespaces that get the Bundle and the copy. */
export const readerNames = named("reader", isLong ? 20 : 2);

export const briefCertificates = briefNames.map((name) =>
  certificate(name, { duration: "1m", renewBefore: "40s" }),
);

export const privateCertificates = (spec = {}) => privateNames.map((name) => certificate(name, spec));

export const publicCertificates = publicNames.map((name) =>
  certificate(name, { dnsNames: [`${name}.example.test`], issuerRef: { name: "acme" } }),
);

/** The two issuers, and an Ingress that serves the first Certificate. */
export function issuersAndIngress({ ca, setting, acme, echo }) {
  return [
    ...caIssuer(ca),
    ...dnsIssuer(setting, { server: acme.server }),
    ...service("web", echo),
    ingress("web", { "site-0.test/": "web" }, { tls: "site-0" }),
  ];
}

/** Gives namespaces labelled `reader` the first Certificate's Secret, and its root as the Bundle `roots`. */
export function sharing(namespace) {
  const namespaceSelector = { matchLabels: { reader: "true" } };
  const sources = [{ secret: { name: "site-0", key: "ca.crt" } }];
  return [
    {
      apiVersion: "trust.cert-manager.io/v1alpha1",
      kind: "Bundle",
      metadata: { name: "roots" },
      spec: { sources, target: { configMap: { key: "ca.crt" }, namespaceSelector } },
    },
    {
      apiVersion: "certloom.dev/v1alpha1",
      kind: "SecretSync",
      metadata: { name: "site" },
      spec: { secret: { namespace, name: "site-0" }, namespaceSelector },
    },
  ];
}

/** How many orders the ACME server has taken for each of its Certificates. */
export function ordersByName(acme) {
  const orders = acme.orders().map(({ identifiers }) => identifiers[0].value);
  return publicNames.map((name) => orders.filter((each) => each === `${name}.example.test`).length);
}

/** The TXT records that BIND still has for challenges. */
export async function challengeRecords({ bind }) {
  const found = await Promise.all(
    publicNames.map((name) => bind.txt(`_acme-challenge.${name}.example.test`)),
  );
  return found.flat();
}
