import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { Secret, secretText } from "../src/api/kubernetes/core.js";
import { publicKeySha256 } from "../src/authority/history/entry.js";
import { loadRevocations } from "../src/authority/revocation/index.js";
import { parseCrls } from "../src/pki/crl.js";
import { readOcspResponse } from "../src/pki/ocsp.js";
import { certIdOf, createOcspRequest } from "../src/pki/ocsp-request.js";
import { revocationUrls } from "../src/pki/revocation.js";
import { ingress, serveCluster, service, startEcho } from "../test/harness/haproxy.js";
import {
  eventually,
  freeAddress,
  freePort,
  type KeyPair,
  makeCA,
  makeCertificate,
  openssl,
  startCluster,
  startOperator,
  startProcess,
  tempFile,
} from "../test/harness/index.js";
import { download, first, manyRevocations, revocationServer } from "../test/revocation/objects.js";
import { gencrlArguments, indexLine } from "../test/revocation/openssl-ca.js";
import { caIssuer, leaf } from "../test/rotation/objects.js";
import { bundle, secret } from "../test/trust/objects.js";
import { inParallel, median, type Scenarios, secondsFor } from "./frame/benchmark.js";

/** An operator with one CA, which has issued `leaves` certificates and revoked `revoked` others. */
async function startCa(ca: KeyPair, { leaves, revoked }: { leaves: number; revoked: number }) {
  const cluster = await startCluster({ realistic: true });
  // Revocations are stored there.
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "cert-manager" } });
  const { url, flags } = revocationServer();
  const operator = await startOperator(cluster, flags);
  const names = Array.from({ length: leaves }, (_, index) => `leaf-${index}`);
  await cluster.apply([
    secret("default", "root", { "tls.crt": ca.cert, "tls.key": ca.key }),
    caIssuer("Issuer", "ca", "root"),
    ...names.map((name) => leaf(name, { name: "ca" })),
  ]);
  const issued = [];
  for (const name of names) {
    const read = () => cluster.store.get(Secret, { namespace: "default", name });
    issued.push(await eventually(async () => first(secretText(await read(), "tls.crt"))));
  }

  /** Reads the stored revocations, and gives the function that adds to them. */
  const prepare = async () => {
    const { revocations } = await loadRevocations(cluster.store, "cert-manager");
    return (entries) => revocations.revoke(publicKeySha256(first(ca.cert)), entries);
  };
  const entries = manyRevocations(revoked);
  const memoryBefore = operator.memory().rss;
  await (await prepare())(entries);
  await eventually(async () => (await operator.metrics()).includes(`} ${revoked}\n`));

  const index =
    entries.map(({ serial, reason }) => indexLine(serial, reason)).join("") +
    issued.map(({ serialNumber }) => indexLine(serialNumber)).join("");
  return { cluster, operator, url, issued, index, prepare, memoryBefore };
}

/**
 * Asks on a connection of its own, as clients do, and since openssl serves one connection at a time.
 * wrk cannot be used: openssl answers none of its requests.
 */
function askOnce(url: string, body: Buffer): Promise<Buffer> {
  const headers = { "content-type": "application/ocsp-request" };
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", agent: false, headers }, (response) => resolve(buffer(response)))
      .on("error", reject)
      .end(body);
  });
}

async function answersPerSecond(url: string, requests: readonly Buffer[], count: number): Promise<number> {
  const ask = async (index: number) => {
    // A refusal has no signature, and takes five bytes.
    if ((await askOnce(url, requests[index % requests.length])).length < 100)
      throw new Error(`${url} refused`);
  };
  return count / (await secondsFor(() => inParallel(count, 8, ask)));
}

export const scenarios: Scenarios = {
  async crl({ small, report }) {
    const count = small ? 3000 : 100_000;
    const ca = await makeCA();
    const { operator, issued, index, prepare, memoryBefore } = await startCa(ca, {
      leaves: 1,
      revoked: count,
    });
    const [address] = revocationUrls(issued[0]).crl;
    const etag = async () => (await fetch(address, { method: "HEAD" })).headers.get("etag");

    const [ours, theirs] = [[], []];
    let crl: Buffer;
    for (let round = 0; round < 5; round += 1) {
      const [revoke, added, before] = [await prepare(), manyRevocations(1), await etag()];
      ours.push(
        await secondsFor(async () => {
          await revoke(added);
          await eventually(async () => (await etag()) !== before, { interval: 10 });
          crl = await download(address);
        }),
      );
      if (!parseCrls(crl)[0].revoked.has(added[0].serial)) throw new Error("The CRL lacks the revocation");
      const gencrl = gencrlArguments(ca, index);
      theirs.push(await secondsFor(() => openssl(gencrl)));
    }

    report({ what: `a CRL of ${count} entries`, value: crl.length / 2 ** 20, unit: "MiB" });
    report({ what: "from one more revocation to that CRL, downloaded", value: median(ours), unit: "s" });
    report({ what: "openssl ca -gencrl on the same entries", value: median(theirs), unit: "s" });
    report({ what: "ours against openssl's", value: median(ours) / median(theirs) });
    report({
      what: "growth of the operator's memory",
      value: operator.memory().rss - memoryBefore,
      unit: "MiB",
    });
  },

  async proxy({ small, report }) {
    const ca = await makeCA();
    const { cluster, prepare } = await startCa(ca, { leaves: 1, revoked: 0 });
    const roots = bundle("clients", [{ inLine: ca.cert }], { secret: { key: "ca.crt" } });
    await cluster.apply([
      { ...roots, metadata: { name: "clients", annotations: { "certloom.dev/crl-key": "ca.crl" } } },
      ...service("app", await startEcho("app", freeAddress())),
      ingress("app", { "app.test": "app" }, { tls: true, keys: { "auth-tls-secret": "clients" } }),
    ]);
    const proxy = await serveCluster(cluster);

    const [times, workers] = [[], new Set()];
    for (let round = 0; round < (small ? 2 : 10); round += 1) {
      const clientCertificate = await makeCertificate({ issuer: ca });
      await proxy.answers("https://app.test/", "app", { clientCertificate });
      workers.add(await proxy.worker());
      const revoke = await prepare();
      const isRefused = async () =>
        (await proxy.get("https://app.test/", { clientCertificate })).status === 495;
      times.push(
        await secondsFor(async () => {
          await revoke([
            {
              serial: first(clientCertificate.cert).serialNumber,
              revokedAt: new Date(),
              reason: "keyCompromise",
            },
          ]);
          await eventually(isRefused, { interval: 20 });
        }),
      );
      workers.add(await proxy.worker());
    }
    report({ what: "from a revocation to the proxy's refusal, median", value: median(times), unit: "s" });
    report({ what: "the slowest", value: Math.max(...times), unit: "s", atMost: 5 });
    report({ what: "reloads", value: workers.size - 1, atMost: 0 });
  },

  async ocsp({ small, report }) {
    const count = small ? 100 : 2000;
    for (const key of ["ec", "rsa"] as const) {
      const ca = await makeCA({ key });
      const size = small ? { leaves: 5, revoked: 3000 } : { leaves: 200, revoked: 100_000 };
      const { operator, url, issued, index } = await startCa(ca, size);
      const port = freePort();
      const baseline = startProcess("openssl", [
        ...["ocsp", "-port", String(port), "-index", tempFile(index), "-nmin", "60", "-ignore_err"],
        ...["-CA", ca.certFile, "-rsigner", ca.certFile, "-rkey", ca.keyFile],
      ]);

      const [ours, theirs] = [`${url}/ocsp`, `http://127.0.0.1:${port}/`];
      const requests = issued.map(({ serialNumber }) =>
        createOcspRequest([certIdOf(serialNumber, first(ca.cert))]),
      );
      for (const address of [ours, theirs]) {
        const response = await eventually(() => askOnce(address, requests[0]));
        const { status } = readOcspResponse(response, issued[0].serialNumber, first(ca.cert), new Date());
        if (status !== "good") throw new Error(`${address} calls a good certificate ${status}`);
      }

      const rate = await answersPerSecond(ours, requests, count);
      const baselineRate = await answersPerSecond(theirs, requests, count);
      const signatures = /^certloom_ocsp_signatures_total (\d+)/m.exec(await operator.metrics())[1];
      await Promise.all([operator.stop(), baseline.kill()]);

      const name = key === "ec" ? "P-256" : "RSA-2048";
      report({ what: `${name}: our answers`, value: rate, unit: "/s" });
      report({ what: `${name}: those of openssl ocsp`, value: baselineRate, unit: "/s" });
      report({ what: `${name}: ours against openssl's`, value: rate / baselineRate, atLeast: 1 });
      report({ what: `${name}: our signatures`, value: Number(signatures), atMost: size.leaves });
    }
  },
};
