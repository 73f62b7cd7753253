import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import {
  eventually,
  freePort,
  keyMatches,
  makeFolder,
  run,
  startCluster,
  startOperator,
  startProcess,
  verifyChain,
} from "../harness/index.js";
import { installExample } from "./packed-example.js";
import { base64, decoded, makeRequest, reaches, reread } from "./requests.js";

let example;
let cluster;
let manifests;

const node = (...args) => startProcess(process.execPath, args, { cwd: example });
const fileOf = (name) => readFileSync(join(example, name), "utf8");

async function expectSound(secret) {
  expect(
    await verifyChain(secret["tls.crt"], secret["ca.crt"], "-verify_hostname", "shop.example.test"),
  ).toBe("OK");
  expect(await keyMatches(secret["tls.crt"], secret["tls.key"])).toBe(true);
}

beforeAll(async () => {
  [example, cluster] = await Promise.all([installExample(), startCluster()]);
  const port = String(freePort());
  await node("dist/serve-demo-ca.js", port).waitForOutput("listens");
  manifests = fileOf("manifests/demo.yaml").replace("8700", port);
}, 600_000);

describe.concurrent("the example issuer, installed against the packed tarball", () => {
  it("passes the conformance suite under node:test", async () => {
    const report = await run(process.execPath, ["--test", "--test-reporter=tap", "dist/conformance.js"], {
      cwd: example,
    });
    expect(report).toMatch(/# pass 16\n# fail 0/);
  });

  it("signs for a running Certloom on a cluster, with no more rights than it lists", async () => {
    const crds = await run(process.execPath, ["dist/main.js", "--crds"], { cwd: example });
    await cluster.kubectl(["apply", "--server-side", "-f", "-"], crds);
    await cluster.namespace("cert-manager");
    await cluster.apply(fileOf("rbac.yaml"));
    const kubeconfig = await cluster.serviceAccountKubeconfig("cert-manager", "http-issuer");
    const issuer = node("dist/main.js", "--kubeconfig", kubeconfig);
    await startOperator(cluster);

    const [, httpIssuer, shop] = await cluster.apply(manifests);
    await reaches(cluster, shop, { status: "True" });
    const { data } = await cluster.send("GET", "/api/v1/namespaces/default/secrets/shop-tls");
    await expectSound(Object.fromEntries(Object.entries(data).map(([key, value]) => [key, decoded(value)])));
    expect((await reread(cluster, httpIssuer)).metadata.managedFields).toContainEqual(
      expect.objectContaining({ manager: "http-ca.example.com", operation: "Apply", subresource: "status" }),
    );

    const [request] = await cluster.apply({
      apiVersion: "certificates.k8s.io/v1",
      kind: "CertificateSigningRequest",
      metadata: { name: "outside" },
      spec: {
        request: base64((await makeRequest()).csr),
        signerName: "httpissuers.http-ca.example.com/default.demo",
        usages: ["server auth"],
      },
    });
    await cluster.kubectl(["certificate", "approve", "outside"]);
    const chain = await eventually(async () => (await reread(cluster, request)).status.certificate ?? false);
    expect(await verifyChain(decoded(chain), decoded(data["ca.crt"]))).toBe("OK");
    expect((await issuer.stop()).status).toBe(0);
  });

  it("signs beside certloom local, with no cluster", async () => {
    const folder = makeFolder({ "demo.yaml": manifests });
    await folder.start();
    const issuer = node("dist/main.js", "--state", folder.state);

    await issuer.until(() => "tls.crt" in folder.secret("shop-tls"));
    await expectSound(folder.secret("shop-tls"));
    expect((await issuer.stop()).status).toBe(0);
  });
});
