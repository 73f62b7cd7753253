import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { parseDocument } from "yaml";
import { environmentProxy } from "../../network/environment-proxy.js";

/** A `cluster` of a kubeconfig. */
export interface ClusterEntry {
  server?: string;
  "certificate-authority"?: string;
  "certificate-authority-data"?: string;
  "insecure-skip-tls-verify"?: boolean;
  "tls-server-name"?: string;
  "proxy-url"?: string;
  extensions?: { name: string; extension?: unknown }[] | null;
}

/** A program that prints credentials. */
export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  provideClusterInfo?: boolean;
  interactiveMode?: "Never" | "IfAvailable" | "Always";
}

/** A `user` of a kubeconfig. */
export interface UserEntry {
  token?: string;
  tokenFile?: string;
  "client-certificate"?: string;
  "client-certificate-data"?: string;
  "client-key"?: string;
  "client-key-data"?: string;
  username?: string;
  password?: string;
  exec?: ExecPlugin | null;
  "auth-provider"?: { name: string; config?: Record<string, string> } | null;
  as?: string;
  "as-uid"?: string;
  "as-groups"?: string[] | null;
  "as-user-extra"?: Record<string, string[]> | null;
}

/** A cluster, and who we are there. Paths of files are absolute. */
export interface ClusterAccess {
  readonly server: URL;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  readonly namespace: string;
  /** The URL of a proxy to go through. A Pod reaches its own API server directly. */
  readonly proxy?: string;
}

/** Where to look for a cluster. */
export interface AccessOptions {
  /** A kubeconfig file. Otherwise `KUBECONFIG`, the Pod's ServiceAccount and `~/.kube/config` are tried. */
  readonly kubeconfig?: string;
  readonly context?: string;
  /** The API server's address, in the place of the one that is found. A plain HTTP one gets no login. */
  readonly server?: URL;
  /** Where the kubelet mounts a Pod's token, CA and namespace. */
  readonly serviceAccountFolder?: string;
  readonly env?: NodeJS.ProcessEnv;
}

interface Kubeconfig {
  "current-context"?: string;
  clusters?: { name: string; cluster?: ClusterEntry }[];
  users?: { name: string; user?: UserEntry }[];
  contexts?: { name: string; context?: { cluster?: string; user?: string; namespace?: string } }[];
}

const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

/** Finds the cluster to talk to. */
export function findAccess({ server, ...options }: AccessOptions): ClusterAccess {
  if (server?.protocol === "http:") return { server, cluster: {}, user: {}, namespace: "default" };
  const access = findConfigured(options);
  return server ? { ...access, server } : access;
}

function findConfigured(options: AccessOptions): ClusterAccess {
  const { kubeconfig, context, env = process.env, serviceAccountFolder = SERVICE_ACCOUNT_FOLDER } = options;
  if (kubeconfig) return fromKubeconfigs([kubeconfig], context, env);

  if (env.KUBECONFIG) {
    const files = env.KUBECONFIG.split(delimiter).filter((file) => existsSync(file));
    if (files.length === 0) throw new Error(`KUBECONFIG is ${env.KUBECONFIG}, but there is no such file`);
    return fromKubeconfigs(files, context, env);
  }

  if (env.KUBERNETES_SERVICE_HOST && !context && existsSync(join(serviceAccountFolder, "token"))) {
    return fromPod(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT ?? "443", serviceAccountFolder);
  }

  const usual = join(env.HOME ?? homedir(), ".kube", "config");
  if (existsSync(usual)) return fromKubeconfigs([usual], context, env);
  throw new Error(`found no cluster: there is no ${usual}; give --kubeconfig or set KUBECONFIG`);
}

/** A PEM that a kubeconfig gives either in place, as base64, or as a file. */
export function inlineOrFile(data: string | undefined, file: string | undefined): string | undefined {
  if (data) return Buffer.from(data, "base64").toString();
  return file ? readFileSync(file, "utf8") : undefined;
}

function fromPod(host: string, port: string, folder: string): ClusterAccess {
  return {
    server: new URL(`https://${host.includes(":") ? `[${host}]` : host}:${port}`),
    cluster: { "certificate-authority": join(folder, "ca.crt") },
    user: { tokenFile: join(folder, "token") },
    namespace: readFileSync(join(folder, "namespace"), "utf8").trim(),
  };
}

/** As with kubectl, the first file that defines a name, or a current context, wins. */
function fromKubeconfigs(
  files: readonly string[],
  wanted: string | undefined,
  env: NodeJS.ProcessEnv,
): ClusterAccess {
  const configs = files.map(readKubeconfig);
  const source = `kubeconfig ${files.join(delimiter)}`;
  const contexts = configs.flatMap((config) => config.contexts ?? []);

  const contextName = wanted || configs.map((config) => config["current-context"]).find(Boolean);
  if (!contextName) throw new Error(`${source} has no current-context; set one, or give --context`);

  const context = contexts.find(({ name }) => name === contextName)?.context;
  if (!context) {
    const known = contexts.map(({ name }) => name).join(", ") || "none";
    throw new Error(`${source} has no context "${contextName}"; it has: ${known}`);
  }

  const clusters = configs.flatMap((config) => config.clusters ?? []);
  const cluster = clusters.find(({ name }) => name === context.cluster)?.cluster;
  if (!cluster?.server) throw new Error(`${source} gives no server for cluster "${context.cluster}"`);

  const address = cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`;
  if (!URL.canParse(address)) throw new Error(`${source}: the server "${cluster.server}" is not a URL`);

  const login = configs.flatMap((config) => config.users ?? []).find(({ name }) => name === context.user);
  if (context.user && !login) throw new Error(`${source} has no user "${context.user}"`);

  const server = new URL(address);
  return {
    server,
    cluster,
    user: login?.user ?? {},
    namespace: context.namespace || "default",
    proxy: cluster["proxy-url"] || environmentProxy(server, env),
  };
}

function readKubeconfig(file: string): Kubeconfig {
  if (!existsSync(file)) throw new Error(`kubeconfig ${file} does not exist`);

  const document = parseDocument(readFileSync(file, "utf8"), { version: "1.1", uniqueKeys: false });
  const [problem] = document.errors;
  // The parser's own message quotes the line, which may hold a key or a token.
  if (problem) {
    const cause = problem.code.toLowerCase().replaceAll("_", " ");
    throw new Error(`kubeconfig ${file} is not valid YAML at line ${problem.linePos?.[0].line} (${cause})`);
  }

  const config: Kubeconfig = document.toJS() ?? {};
  for (const list of ["clusters", "users", "contexts"] as const) {
    const entries: unknown = config[list] ?? [];
    if (!Array.isArray(entries) || entries.includes(null)) {
      throw new Error(`kubeconfig ${file}: ${list} must be a list of named entries`);
    }
  }
  anchorPaths(config, dirname(file));
  return config;
}

/** A path in a kubeconfig is relative to the file that holds it. */
function anchorPaths(config: Kubeconfig, folder: string): void {
  for (const { cluster } of config.clusters ?? []) {
    if (cluster?.["certificate-authority"]) {
      cluster["certificate-authority"] = resolve(folder, cluster["certificate-authority"]);
    }
  }
  for (const { user } of config.users ?? []) {
    for (const field of ["tokenFile", "client-certificate", "client-key"] as const) {
      if (user?.[field]) user[field] = resolve(folder, user[field]);
    }
    if (user?.exec?.command?.includes("/")) user.exec.command = resolve(folder, user.exec.command);
  }
}
