import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { conditionOf } from "../../src/api/condition.js";
import { base64, Event, Secret } from "../../src/api/kubernetes/core.js";
import { eventually } from "../harness/index.js";

const apiVersion = "cert-manager.io/v1";

/** A P-256 Certificate for NAME.test from the issuer `ca`, unless `spec` says otherwise. */
export function certificate(name, spec = {}, metadata = {}) {
  const usual = {
    secretName: name,
    dnsNames: [`${name.slice(-40)}.test`],
    privateKey: { algorithm: "ECDSA" },
    issuerRef: { name: "ca" },
  };
  return { apiVersion, kind: "Certificate", metadata: { name, ...metadata }, spec: { ...usual, ...spec } };
}

export function issuer(name, spec, kind = "Issuer") {
  return { apiVersion, kind, metadata: { name }, spec };
}

export function secret(name, texts, rest = {}) {
  const data = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, base64(text)]));
  return { apiVersion: "v1", kind: "Secret", metadata: { name }, data, ...rest };
}

export function tlsSecret(name, { cert, key }, texts = {}) {
  return secret(name, { "tls.crt": cert, "tls.key": key, ...texts }, { type: "kubernetes.io/tls" });
}

/** The issuer `ca`, signing with a key pair that openssl made. */
export function caIssuer(ca) {
  return [tlsSecret("ca", ca), issuer("ca", { ca: { secretName: "ca" } })];
}

/** Sets the `Issuing` condition, as `cmctl renew` does. */
export function renewByHand({ store }, ref) {
  const status = { conditions: [{ type: "Issuing", status: "True", reason: "ManuallyTriggered" }] };
  return store.apply(Certificate, ref, { status }, { fieldOwner: "cmctl", subresource: "status" });
}

/** A new namespace with these objects in it, and the ways to look at it. */
export async function tenant(cluster, objects = []) {
  const namespace = await cluster.namespace();
  const { store } = cluster;
  await cluster.apply(objects, namespace);

  const get = (name) => store.get(Certificate, { namespace, name });
  const until = (name, holds) =>
    eventually(async () => {
      const found = await get(name);
      if (!holds(found)) throw new Error(`Certificate ${name} has ${JSON.stringify(found?.status)}`);
      return found;
    });
  const isReady = (found) => {
    const ready = conditionOf(found, "Ready");
    return (
      ready?.status === "True" &&
      ready.observedGeneration === found.metadata.generation &&
      !conditionOf(found, "Issuing")
    );
  };

  return {
    namespace,
    get,
    until,
    apply: (more) => cluster.apply(more, namespace),
    remove: (kind, name) => store.delete(kind, { namespace, name }),
    patch: (kind, name, patch, options?) => store.patch(kind, { namespace, name }, patch, options),
    requests: () => store.list(CertificateRequest, { namespace }),
    secrets: () => store.list(Secret, { namespace }),

    /** Waits until a Certificate is Ready, at this revision or a later one if one is given. */
    ready: (name, revision = 0) =>
      until(name, (found) => isReady(found) && (found.status.revision ?? 0) >= revision),

    /** Waits for a condition with this reason, and resolves to it. */
    condition: async (name, type, reason) =>
      conditionOf(await until(name, (found) => conditionOf(found, type)?.reason === reason), type),

    /** A Secret, with its values as `text`. */
    async secret(name) {
      const found = await store.get(Secret, { namespace, name });
      const texts = Object.entries(found?.data ?? {}).map(([key, value]) => [
        key,
        Buffer.from(value, "base64").toString(),
      ]);
      return found && { ...found, text: Object.fromEntries(texts) };
    },

    /** Waits for an Event about an object whose `reason: message` matches. */
    event: (name, pattern) =>
      eventually(async () => {
        const events = (await store.list(Event, { namespace })).filter(
          (event) => event.involvedObject.name === name,
        );
        const lines = events.map(({ reason, message }) => `${reason}: ${message}`);
        if (!lines.some((line) => pattern.test(line)))
          throw new Error(`No Event matches ${pattern}:\n${lines.join("\n")}`);
        return true;
      }),

    renew: (name) => renewByHand(cluster, { namespace, name }),
  };
}

/** Certificates whose RSA-8192 keys take many seconds each. */
export function slowCertificates(count) {
  return Array.from({ length: count }, (_, index) =>
    certificate(`slow-${index}`, { privateKey: { size: 8192 } }),
  );
}
