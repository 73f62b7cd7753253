import { createHash, randomUUID } from "node:crypto";
import { DAY, later, timestamp } from "../../src/time/clock.js";

const digest = (text) => createHash("sha256").update(text).digest("hex");

/** The entry of Certificate `site-INDEX`, of the usual size, in one of forty namespaces. */
export function sampleEntry(index, fields = {}) {
  const now = new Date();
  const namespace = `team-${index % 40}`;
  return {
    outcome: "Issued",
    time: timestamp(now),
    serial: `4${digest(`serial ${index}`).slice(0, 31)}`,
    fingerprint: digest(`certificate ${index}`),
    subject: "",
    names: [`DNS:site-${index}.example.test`, `DNS:site-${index}.${namespace}.svc`],
    isCA: false,
    keyType: "ECDSA 256",
    publicKeySha256: digest(`key ${index}`),
    notBefore: timestamp(now),
    notAfter: timestamp(later(now, 90 * DAY)),
    signingCa: {
      subject: "CN=Company",
      keyId: digest("id").slice(0, 40),
      fingerprint: digest("ca"),
      publicKeySha256: digest("ca key"),
    },
    namespace,
    certificate: `site-${index}`,
    issuer: { group: "cert-manager.io", kind: "ClusterIssuer", name: "company" },
    request: { kind: "CertificateRequest", name: `site-${index}-1`, uid: randomUUID() },
    requester: "system:serviceaccount:cert-manager:certloom",
    decision: { by: "policy services", message: "Approved by CertificateRequestPolicy services" },
    ...fields,
  };
}
