import { createServer } from "node:http";
import { type Address, echo, ingress } from "../harness/haproxy.js";
import { listen, type Manifest } from "../harness/index.js";

export interface NginxOptions {
  /** The Secret for all its hosts; `true` for none. */
  tls?: string | true;
  namespace?: string;
}

/** An Ingress of the class `nginx`, from rules as `ingress` takes them and annotations without their prefix. */
export function nginxIngress(
  name: string,
  routes: Record<string, string>,
  keys: Record<string, string> = {},
  { tls, namespace }: NginxOptions = {},
): Manifest {
  const { spec, ...rest } = ingress(name, routes, { tls });
  const annotations = Object.entries(keys).map(([key, value]) => [
    `nginx.ingress.kubernetes.io/${key}`,
    value,
  ]);
  return {
    ...rest,
    metadata: { name, namespace, annotations: Object.fromEntries(annotations) },
    spec: { ...spec, ingressClassName: "nginx" },
  };
}

/** An Ingress `NAME` for the host `NAME.test` and the Service `web`, for each set of annotations. */
export function hostsWith(
  annotated: Record<string, Record<string, string>>,
  options?: NginxOptions,
): Manifest[] {
  return Object.entries(annotated).map(([name, keys]) =>
    nginxIngress(name, { [`${name}.test`]: "web" }, keys, options),
  );
}

/** An echo server that takes its status from `x-status`, headers from the JSON in `x-answer`, and a delay from `x-wait`. */
export async function startObedient(name: string): Promise<Address> {
  const server = createServer((request, response) => {
    const { "x-status": status = 200, "x-answer": headers = "{}", "x-wait": wait = 0 } = request.headers;
    response.statusCode = Number(status);
    for (const [header, value] of Object.entries<string>(JSON.parse(String(headers))))
      response.setHeader(header, value);
    setTimeout(() => echo(name)(request, response), Number(wait));
  });
  return { host: "127.0.0.1", port: await listen(server) };
}
