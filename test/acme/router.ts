import { createServer, get } from "node:http";
import { ServedCluster } from "../harness/haproxy.js";
import { type Cluster, isListening, listen, type Manifest } from "../harness/index.js";

/**
 * Stands in for somebody else's ingress controller on port 80 of `address`. It knows only what the API says:
 * from an Ingress of the class `other` or an HTTPRoute, through a Service, to an EndpointSlice.
 */
export async function startRouter(cluster: Cluster, address: string): Promise<void> {
  const list = async (path: string): Promise<Manifest[]> => (await cluster.send("GET", path)).items;

  async function backendFor(host: string, path: string) {
    for (const { metadata, spec } of await list("/apis/networking.k8s.io/v1/ingresses")) {
      if ((spec.ingressClassName ?? metadata.annotations?.["kubernetes.io/ingress.class"]) !== "other")
        continue;
      const service = spec.rules
        .filter((rule: Manifest) => (rule.host ?? host) === host)
        .flatMap((rule: Manifest) => rule.http.paths)
        .find((each: Manifest) => each.path === path)?.backend.service;
      if (service) return { namespace: metadata.namespace, name: service.name, port: service.port.number };
    }
    for (const { metadata, spec } of await list("/apis/gateway.networking.k8s.io/v1/httproutes")) {
      const [{ matches, backendRefs }] = spec.rules;
      if (spec.hostnames.includes(host) && matches[0].path.value === path) {
        return { namespace: metadata.namespace, ...backendRefs[0] };
      }
    }
    throw new Error("no route");
  }

  async function endpointOf({ namespace, name, port }: Manifest) {
    const service = await cluster.send("GET", `/api/v1/namespaces/${namespace}/services/${name}`);
    const portName = service.spec.ports.find((each: Manifest) => each.port === port).name;
    const slices = `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`;
    const [{ endpoints, ports }] = await list(`${slices}?labelSelector=kubernetes.io/service-name=${name}`);
    return {
      host: endpoints[0].addresses[0],
      port: ports.find((each: Manifest) => each.name === portName).port,
    };
  }

  const server = createServer(async ({ url = "", headers }, response) => {
    try {
      const endpoint = await endpointOf(await backendFor(headers.host?.replace(/:80$/, "") ?? "", url));
      get({ ...endpoint, path: url, headers }, (answer) => {
        answer.pipe(response.writeHead(answer.statusCode ?? 502));
      }).on("error", () => response.writeHead(502).end());
    } catch {
      response.writeHead(404).end();
    }
  });
  await listen(server, address, 80);
}

/** Starts `certloom ingress` on ports 80 and 443 of `address`, where a CA can reach it. */
export async function serveOnPort80(cluster: Cluster, address: string): Promise<ServedCluster> {
  const served = new ServedCluster(cluster);
  await served.configure({ "bind-ip-addr-http": address, "http-port": "80", "https-port": "443" });
  await served.launch();
  await served.program.until(() => isListening(80, address), { timeout: 180_000 });
  return served;
}
