import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import {
  type Ingresses,
  ingress,
  serveCluster,
  serveFolder,
  service,
  startEcho,
} from "../harness/haproxy.js";
import {
  certloom,
  eventually,
  freeAddress,
  run,
  startCluster,
  startOperator,
  tempFile,
} from "../harness/index.js";

const example = (name: string) =>
  readFileSync(new URL(`../../examples/serve/${name}`, import.meta.url), "utf8");

/** The serial number that curl sees, once it has verified the certificate and heard from the backend. */
async function serialSeenByCurl(proxy: Ingresses, caFile: string): Promise<string> {
  const flags = ["-sSf4", "--noproxy", "*", "--cacert", caFile, "-w", "%{certs}"];
  const printed = await run("curl", [...flags, `https://localhost:${proxy.httpsPort}/hello`]);
  expect(printed).toContain('"url":"/hello"');
  const [serial] = printed.match(/Serial Number:.*/) ?? [];
  expect(serial).toBeDefined();
  return String(serial);
}

async function expectRenewalWithoutReload(
  proxy: Ingresses,
  caFile: string,
  renew: () => Promise<{ status: number | null }>,
) {
  const first = await eventually(() => serialSeenByCurl(proxy, caFile));
  const worker = await proxy.worker();
  expect((await renew()).status).toBe(0);
  await eventually(async () => (await serialSeenByCurl(proxy, caFile)) !== first);
  expect(await proxy.worker()).toBe(worker);
}

it("serves the example folder's certificate to curl, and the renewed one with no reload", async () => {
  await startEcho("web", "127.0.0.1", 3000);
  const proxy = await serveFolder({
    "certificate.yaml": example("certificate.yaml"),
    "web.yaml": example("web.yaml"),
  });
  const { folder } = proxy;
  await expectRenewalWithoutReload(proxy, folder.secretFile("web", "ca.crt"), () =>
    folder.command("renew", "web"),
  );
});

it("does the same on a cluster", async () => {
  const cluster = await startCluster();
  const [proxy] = await Promise.all([serveCluster(cluster), startOperator(cluster)]);
  const backend = service("web", await startEcho("web", freeAddress()));
  await cluster.apply([
    example("certificate.yaml"),
    backend,
    ingress("web", { localhost: "web" }, { tls: "web" }),
  ]);

  const { data } = await eventually(() => cluster.send("GET", "/api/v1/namespaces/default/secrets/web"));
  const caFile = tempFile(Buffer.from(data["ca.crt"], "base64").toString());
  await expectRenewalWithoutReload(proxy, caFile, () =>
    certloom(["renew", "web", "--kubeconfig", cluster.kubeconfig]),
  );
});
