import { X509Certificate } from "node:crypto";
import { expect, it, vi } from "vitest";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { Secret } from "../../src/api/kubernetes/core.js";
import { CertificatesInUse } from "../../src/revocation/notice/in-use.js";
import { Cache } from "../../src/runtime/cache.js";
import { Reader } from "../../src/runtime/reader.js";
import { makeCA, makeCertificate } from "../harness/index.js";

const metadata = { namespace: "shop", name: "web", uid: "1", resourceVersion: "1" };
const certificate = {
  metadata,
  spec: { secretName: "web" },
  status: { revision: 1, conditions: [{ type: "Ready", status: "True" }] },
};

function cacheOf(kind, object) {
  const cache = new Cache(kind, {}, { isOnlyCopy: true, startWatch: vi.fn(), passedOver: vi.fn() });
  cache.receive({ type: "listing" });
  cache.receive({ type: "listed", object });
  cache.receive({ type: "synced", resourceVersion: "1" });
  return cache;
}

it.each([
  ["first", 0],
  ["last", 1],
])("the leaf is what is checked for revocation when its issuer's answer has it %s", async (place, reads) => {
  const root = await makeCA({ subject: "/CN=Root" });
  const intermediate = await makeCA({ subject: "/CN=Intermediate", issuer: root });
  const leaf = await makeCertificate({ issuer: intermediate });
  const chain = leaf.cert + intermediate.cert;

  const secret = { metadata, data: { "tls.crt": btoa(chain), "ca.crt": btoa(root.cert) } };
  const request = {
    metadata: {
      ...metadata,
      annotations: { "cert-manager.io/certificate-revision": "1" },
      ownerReferences: [{ kind: "Certificate", name: "web", uid: "1", controller: true }],
    },
    spec: {},
    status: {
      certificate: btoa(place === "first" ? chain : intermediate.cert + leaf.cert),
      ca: btoa(root.cert),
    },
  };
  const store = { get: vi.fn(async () => secret) };
  const inUse = new CertificatesInUse({
    cache: () => cacheOf(CertificateRequest, request),
    reader: (_, digest) => new Reader(Secret, store, cacheOf(Secret, secret), digest),
  });

  const { serial } = await inUse.of(certificate);
  expect(BigInt(`0x${serial}`)).toBe(BigInt(`0x${new X509Certificate(leaf.cert).serialNumber}`));
  expect(store.get).toHaveBeenCalledTimes(reads);
});
