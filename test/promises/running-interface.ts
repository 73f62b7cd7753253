// What a release promises and shows only when it runs, as one line for each fact.
import { ServedFolder, serveCluster } from "../harness/haproxy.js";
import {
  type Certloom,
  type Cluster,
  certloom,
  type Folder,
  freePort,
  startCertloom,
  tempFile,
  yamlOf,
} from "../harness/index.js";
import { leaf } from "../rotation/objects.js";
import { pathFacts } from "./declared-interface.js";

const HEALTH_ROUTES = ["/metrics", "/healthz", "/livez", "/readyz"];
const withoutIssuer = leaf("stuck", { name: "missing" });

/** Metrics, routes and JSON fields. `folder` holds the recorded manifests, and is changed. */
export async function folderFacts(folder: Folder): Promise<string[]> {
  folder.write("stuck.yaml", withoutIssuer);
  const served = new ServedFolder(folder);
  served.configure({});
  const { program, url } = await served.start();
  await served.answers("https://site.test/", 503);
  const metrics = await metricsWith(
    program,
    url,
    "certloom_certificate_served_expiration_timestamp_seconds{",
  );

  const address = `127.0.0.1:${freePort()}`;
  const dashboard = startCertloom(["dashboard", "--state", folder.state, "--listen", address]);
  await dashboard.waitForOutput("The status page is at");

  const at = ["--state", folder.state];
  const faulty = tempFile(yamlOf(leaf("typo", { name: "office" }, { renewBefor: "1h" })), "typo.yaml");
  const facts = [
    ...metrics.map((fact) => `local ${fact}`),
    ...(await routeFacts("local", url, HEALTH_ROUTES)),
    ...(await routeFacts("dashboard", `http://${address}`, ["/", "/updates", "/chain/shop/web"])),
    ...(await jsonFacts("status", "-A", ...at)),
    ...(await jsonFacts("explain", "host/site.test", ...at)),
    ...(await jsonFacts("explain", "stuck", ...at)),
    ...(await jsonFacts("inspect", "secret/names", ...at)),
    ...(await jsonFacts(
      "inspect",
      "secret/java",
      "--ca",
      folder.secretFile("api", "ca.crt", "billing"),
      ...at,
    )),
    ...(await jsonFacts("check", faulty)),
    ...(await jsonFacts("approve", "missing", ...at)),
    ...(await jsonFacts("deny", "missing", ...at)),
    ...(await jsonFacts("renew", "names", "--wait", ...at)),
  ];
  await Promise.all([dashboard.stop(), program.stop()]);
  return facts;
}

/** Metrics, routes and JSON fields that need a cluster. It holds the recorded objects, and is changed. */
export async function clusterFacts(cluster: Cluster, operator: Certloom): Promise<string[]> {
  await cluster.apply(withoutIssuer);
  const metrics = await metricsWith(operator, operator.url, "certloom_clustertrustbundle_syncs_total{");
  const flags = ["--stop-handler", "--acme-server"];
  const proxy = await serveCluster(cluster, { flags, env: { POD_NAMESPACE: "default" } });
  await proxy.program.until(async () => (await fetch(`${proxy.url}/readyz`)).ok);
  const proxyMetrics = await metricsWith(proxy.program, proxy.url, "haproxyingress_update_success 1");
  return [
    ...metrics.map((fact) => `run ${fact}`),
    ...proxyMetrics.map((fact) => `ingress ${fact}`),
    ...(await jsonFacts("migrate", "--kubeconfig", cluster.kubeconfig)),
    ...(await routeFacts("run", operator.url, HEALTH_ROUTES)),
    ...(await routeFacts("ingress", proxy.url, ["/metrics", "/healthz", "/readyz", "/build"])),
    ...(await routeFacts("ingress", proxy.url, ["/stop"], "POST")),
  ];
}

/** The names, types and labels of our metrics, once the one that comes last is there. */
function metricsWith(program: Certloom, url: string, last: string): Promise<string[]> {
  return program.until(async () => {
    const text = await (await fetch(`${url}/metrics`)).text();
    if (!text.includes(`\n${last}`)) throw new Error(`${program.name} does not report ${last}`);
    const types = [...text.matchAll(/^# TYPE (\w+) (\w+)$/gm)].map(
      ([, name, type]) => `${name} is a ${type}`,
    );
    const labels = [...text.matchAll(/^(\w+)\{(.*)\} /gm)].flatMap(([, name, pairs]) =>
      [...pairs.matchAll(/(\w+)="[^"]*"/g)].map(([, label]) => `${name} has the label ${label}`),
    );
    // Node's own metrics differ by its version, and these two have series only by chance.
    const isPromised = (fact: string) => !/^(nodejs|process)_|(error_count|response_time)\w* has/.test(fact);
    return [...types, ...labels].filter(isPromised).map((fact) => `metric ${fact}`);
  });
}

async function routeFacts(command: string, url: string, paths: string[], method = "GET"): Promise<string[]> {
  const facts: string[] = [];
  for (const path of paths) {
    const response = await fetch(url + path, { method });
    await response.body?.cancel();
    facts.push(`${command} route ${method} ${path} answers ${response.status}`);
  }
  return facts;
}

async function jsonFacts(command: string, ...args: string[]): Promise<string[]> {
  const { stdout, stderr } = await certloom([command, ...args, "-o", "json"]);
  if (!stdout) throw new Error(`certloom ${command} printed no JSON: ${stderr}`);
  return pathFacts(JSON.parse(stdout), (value) => typeof value)
    .filter((fact) => fact.includes(" is "))
    .map((fact) => `${command} -o json ${fact}`);
}
