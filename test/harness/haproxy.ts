import {
  createServer,
  request as httpRequest,
  type IncomingHttpHeaders,
  type RequestListener,
} from "node:http";
import { request as httpsRequest } from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import type { PeerCertificate, TLSSocket } from "node:tls";
import { type Certloom, type CertloomOptions, startCertloom } from "./certloom.js";
import { type PodIdentity, podIdentity } from "./chart.js";
import type { Cluster } from "./cluster.js";
import { type Folder, makeFolder } from "./folder.js";
import type { Manifest, Manifests } from "./manifests.js";
import { freePort, isListening, listen } from "./network.js";
import type { KeyPair } from "./openssl.js";
import { tempDir } from "./scratch.js";

export interface RequestOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
  /** The CA to verify the server with. Without one it is not verified. */
  ca?: string;
  clientCertificate?: KeyPair;
  /** The TLS server name, if not the address's host. */
  servername?: string;
  /** The port, if not the proxy's own for the scheme. */
  port?: number;
  localAddress?: string;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
  /** The name of the echo server that answered, and what it saw. */
  from?: string;
  seen?: { method: string; url: string; headers: IncomingHttpHeaders };
  certificate?: PeerCertificate;
}

/** A HAProxy that Certloom runs. */
export class Ingresses {
  readonly httpPort = freePort();
  readonly httpsPort = freePort();
  readonly prefix = tempDir();
  readonly configFile = `${this.prefix}/etc/haproxy/haproxy.cfg`;
  program!: Certloom;
  /** Where the program's `/metrics` is. */
  url = "";

  /** Sends a request, on a connection of its own, for an address such as `https://a.test/path`. */
  get(
    address: string,
    { ca, clientCertificate, body, headers, ...options }: RequestOptions = {},
  ): Promise<Answer> {
    const [, scheme, host = "", path] = /^(https?):\/\/([^/]*)(.*)$/.exec(address) ?? [];
    const secure = scheme === "https";
    const settings = {
      ...{
        host: "127.0.0.1",
        port: secure ? this.httpsPort : this.httpPort,
        path: path || "/",
        agent: false,
      },
      ...{ servername: host, ca, rejectUnauthorized: ca !== undefined },
      ...{ cert: clientCertificate?.cert, key: clientCertificate?.key, headers: { host, ...headers } },
      ...options,
    };
    return new Promise((resolve, reject) => {
      const request = (secure ? httpsRequest : httpRequest)(settings, (response) => {
        const certificate = secure ? (response.socket as TLSSocket).getPeerCertificate(true) : undefined;
        const from = response.headers["x-echo"] as string | undefined;
        text(response).then((answer) => {
          const seen = from && answer ? JSON.parse(answer) : undefined;
          resolve({
            status: response.statusCode ?? 0,
            headers: response.headers,
            body: answer,
            from,
            seen,
            certificate,
          });
        }, reject);
      });
      request.on("error", reject).end(body);
    });
  }

  /** Waits until a request is answered by the echo server of this name, or with this status. */
  answers(address: string, expected: string | number, options?: RequestOptions): Promise<Answer> {
    return this.program.until(async () => {
      const answer = await this.get(address, options);
      if (answer.from === expected || answer.status === expected) return answer;
      throw new Error(`${address} gave ${answer.status} from ${answer.from}, not ${expected}`);
    });
  }

  /** Waits for the log of a Warning Event with this reason, about the object of this name. Gives its message. */
  warning(name: string, reason: string): Promise<string> {
    return this.program.until(() => {
      const isIt = (line: Manifest) => line.reason === reason && line.object?.split("/").at(-1) === name;
      const line = this.program.logs().findLast(isIt);
      if (!line) throw new Error(`No ${reason} about ${name} in:\n${this.program.tail()}`);
      return String(line.msg);
    });
  }

  /** Runs a command of HAProxy's runtime API, such as `show stat`. */
  admin(command: string): Promise<string> {
    return text(connect(`${this.prefix}/var/run/haproxy/admin.sock`).end(`${command}\n`));
  }

  /** The process ID of the worker that serves. A reload changes it. */
  async worker(): Promise<number> {
    const [, pid] = /^Pid: (\d+)/m.exec(await this.admin("show info")) ?? [];
    if (!pid) throw new Error("No worker answers");
    return Number(pid);
  }

  /** The global keys that keep this proxy on ports of its own. */
  get portKeys(): Record<string, string> {
    const ports = { "http-port": String(this.httpPort), "https-port": String(this.httpsPort) };
    return { ...ports, "stats-port": "0", "healthz-port": "0" };
  }
}

/** `certloom local --serve`. Its global keys are those of the ConfigMap `default/haproxy`. */
export class ServedFolder extends Ingresses {
  constructor(readonly folder: Folder) {
    super();
  }

  async start(flags: readonly string[] = []): Promise<this> {
    this.program = await this.folder.start(
      ...["--serve", "--http-port", String(this.httpPort), "--https-port", String(this.httpsPort)],
      ...["--local-filesystem-prefix", this.prefix, "--configmap", "default/haproxy", ...flags],
    );
    this.url = this.program.url;
    await this.program.waitForOutput("HAProxy started");
    return this;
  }

  /** Replaces the global keys. */
  configure(keys: Record<string, string>): void {
    this.folder.write("haproxy.yaml", configMap("haproxy", keys));
  }
}

/** Serves a new folder that holds these files, with these global keys. */
export function serveFolder(
  files: Record<string, Manifests> = {},
  { keys = {}, flags = [] as string[] } = {},
): Promise<ServedFolder> {
  const served = new ServedFolder(makeFolder(files));
  served.configure(keys);
  return served.start(flags);
}

/** `certloom ingress`. Its global keys are those of a ConfigMap of its own in `default`. */
export class ServedCluster extends Ingresses {
  readonly configMapName = `haproxy-${this.httpPort}`;

  constructor(readonly cluster: Cluster) {
    super();
  }

  /** The chart's ServiceAccount and arguments for the program. */
  identity(
    { acme = false, gatewayServices = false, namespace = "default" } = {},
    kubeconfig?: string,
  ): Promise<PodIdentity> {
    const name = ["certloom", acme && "acme", gatewayServices && "gateways"].filter(Boolean).join("-");
    const values = { ingress: { enabled: true, publishService: false, acme, gatewayServices } };
    return podIdentity(this.cluster, { component: "ingress", name, namespace, values }, kubeconfig);
  }

  /** Starts the program, as the chart would, without waiting for it to serve. */
  async launch(
    flags: readonly string[] = [],
    { kubeconfig, ...options }: CertloomOptions & { kubeconfig?: string } = {},
  ): Promise<void> {
    const acme = flags.includes("--acme-server");
    const pod = await this.identity(
      { acme, gatewayServices: flags.includes("--gateway-services"), namespace: options.env?.POD_NAMESPACE },
      kubeconfig,
    );
    const health = `127.0.0.1:${freePort()}`;
    this.url = `http://${health}`;
    this.program = startCertloom(
      [
        ...[
          "ingress",
          ...pod.args,
          "--kubeconfig",
          pod.kubeconfig,
          "--healthz-addr",
          health,
          "--election-id",
          this.configMapName,
        ],
        ...[
          "--local-filesystem-prefix",
          this.prefix,
          "--configmap",
          `default/${this.configMapName}`,
          ...flags,
        ],
      ],
      options,
    );
  }

  async start(...args: Parameters<ServedCluster["launch"]>): Promise<this> {
    await this.launch(...args);
    await this.program.waitForOutput("HAProxy started", { timeout: 180_000 });
    await this.program.until(() => isListening(this.httpPort));
    return this;
  }

  /** Replaces the global keys. */
  async configure(keys: Record<string, string>): Promise<void> {
    await this.cluster.apply(configMap(this.configMapName, { ...this.portKeys, ...keys }));
  }
}

/** Starts `certloom ingress` on a cluster, and waits until it serves. */
export async function serveCluster(
  cluster: Cluster,
  {
    keys = {},
    flags = [],
    ...options
  }: { keys?: Record<string, string>; flags?: string[]; kubeconfig?: string } & CertloomOptions = {},
): Promise<ServedCluster> {
  const served = new ServedCluster(cluster);
  await served.configure(keys);
  return served.start(flags, options);
}

/** Where a backend listens. */
export interface Address {
  host: string;
  port: number;
}

/** Answers with its name in `x-echo`, and with what it saw as JSON. */
export function echo(name: string): RequestListener {
  return (request, response) => {
    const { method, url, headers } = request;
    request
      .resume()
      .on("end", () => response.setHeader("x-echo", name).end(JSON.stringify({ method, url, headers })));
  };
}

/** Starts an echo server. On a cluster, give it a `freeAddress()`. */
export async function startEcho(name: string, host = "127.0.0.1", port?: number): Promise<Address> {
  return { host, port: await listen(createServer({ keepAliveTimeout: 600_000 }, echo(name)), host, port) };
}

export function configMap(name: string, data: Record<string, string>): Manifest {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data };
}

export function secret(name: string, texts: Record<string, string>): Manifest {
  const data = Object.entries(texts).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
  return { apiVersion: "v1", kind: "Secret", metadata: { name }, data: Object.fromEntries(data) };
}

export function tlsSecret(name: string, { cert, key }: Pick<KeyPair, "cert" | "key">): Manifest {
  return secret(name, { "tls.crt": cert, "tls.key": key });
}

/** Keys as annotations. */
export function annotations(keys: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(keys).map(([name, value]) => [`haproxy-ingress.github.io/${name}`, value]),
  );
}

/** A slice of a Service with one address. */
export function endpointSlice(
  service: string,
  { host, port }: Address,
  index = 0,
  endpoint: Manifest = {},
): Manifest {
  return {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name: `${service}-${index}`, labels: { "kubernetes.io/service-name": service } },
    addressType: host.includes(":") ? "IPv6" : "IPv4",
    ports: [{ name: "http", port }],
    endpoints: [{ addresses: [host], ...endpoint }],
  };
}

/** A Service with the port 80, named `http`, and a slice for each address. */
export function service(
  name: string,
  addresses: Address | Address[],
  keys?: Record<string, string>,
): Manifest[] {
  const spec = { clusterIP: "None", ports: [{ name: "http", port: 80 }] };
  return [
    { apiVersion: "v1", kind: "Service", metadata: { name, annotations: annotations(keys) }, spec },
    ...[addresses].flat().map((address, index) => endpointSlice(name, address, index)),
  ];
}

export interface IngressOptions {
  keys?: Record<string, string>;
  /** The Secret for all its hosts; `true` for none. */
  tls?: string | true;
}

/**
 * An Ingress of the class `haproxy`, from rules such as `{"a.test/api": "service"}`. A path is a Prefix,
 * unless the rule begins with `Exact ` or `ImplementationSpecific `.
 */
export function ingress(
  name: string,
  routes: Record<string, string>,
  { keys, tls }: IngressOptions = {},
): Manifest {
  const rules = Object.entries(routes).map(([route, target]) => {
    const [, pathType = "Prefix", host, path] = /^(?:(\w+) )?([^/]*)(.*)$/s.exec(route) ?? [];
    const backend = { service: { name: target, port: { number: 80 } } };
    return { ...(host ? { host } : {}), http: { paths: [{ path: path || "/", pathType, backend }] } };
  });
  const hosts = [...new Set(rules.flatMap(({ host }) => host ?? []))];
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name, annotations: { "kubernetes.io/ingress.class": "haproxy", ...annotations(keys) } },
    spec: { rules, ...(tls ? { tls: [{ hosts, ...(tls === true ? {} : { secretName: tls }) }] } : {}) },
  };
}
