import { base64 } from "../../src/api/kubernetes/core.js";
import { type Cluster, makeCA, makeCertificate, openssl } from "../../test/harness/index.js";
import { inParallel, secondsFor } from "../frame/benchmark.js";
import { countCpu } from "../frame/cpu.js";
import { createCertificates, P256, watchReadiness } from "./workload.js";

/**
 * The most certificates a second that this API server allows: a bare client with no cryptography
 * to do, making the four writes of an issuance. It leaves nothing behind.
 */
export async function measureFloor(cluster: Cluster, count: number) {
  const namespace = await cluster.namespace();
  const certificates = `/apis/cert-manager.io/v1/namespaces/${namespace}/certificates`;
  const requests = `/apis/cert-manager.io/v1/namespaces/${namespace}/certificaterequests`;
  const secrets = `/api/v1/namespaces/${namespace}/secrets`;

  const ca = await makeCA();
  const leaf = await makeCertificate({ issuer: ca, altNames: ["DNS:site.example.test"] });
  const request = base64(
    await openssl(["req", "-new", "-subj", "/CN=site.example.test", "-key", leaf.keyFile]),
  );
  const data = { "tls.crt": base64(leaf.cert), "tls.key": base64(leaf.key), "ca.crt": base64(ca.cert) };
  const now = "2030-01-01T00:00:00Z";
  const conditions = [
    { type: "Ready", status: "True", reason: "Issued", message: "Issued", lastTransitionTime: now },
  ];

  const fourWrites = async (index: number) => {
    const metadata = { name: `site-${index}` };
    await cluster.send("POST", requests, {
      apiVersion: "cert-manager.io/v1",
      kind: "CertificateRequest",
      metadata,
      spec: { request, issuerRef: { name: "ca" } },
    });
    await cluster.send("PATCH", `${requests}/${metadata.name}/status`, {
      status: { conditions, certificate: data["tls.crt"], ca: data["ca.crt"] },
    });
    await cluster.send("POST", secrets, { metadata, type: "kubernetes.io/tls", data });
    await cluster.send("PATCH", `${certificates}/${metadata.name}/status`, {
      status: { conditions, notBefore: now, notAfter: now, renewalTime: now, revision: 1 },
    });
  };

  const warmUp = Math.ceil(count / 5);
  await createCertificates(cluster, namespace, warmUp + count, P256);
  // The operator is timed through a watch, which costs the API server something, so the floor has one too.
  const watch = await watchReadiness(cluster, namespace);
  await inParallel(warmUp, 16, fourWrites);
  const cpuSince = countCpu(cluster);
  const seconds = await secondsFor(() => inParallel(count, 16, (index) => fourWrites(warmUp + index)));
  const cpu = cpuSince(count);
  watch.stop();

  for (const collection of [certificates, requests, secrets]) await cluster.send("DELETE", collection);
  return { rate: count / seconds, cpu };
}
