import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { jsonOf } from "../../api/json.js";
import { MINUTE } from "../../time/clock.js";
import { type ClusterEntry, type ExecPlugin, inlineOrFile } from "./kubeconfig.js";

/** The `status` of the ExecCredential that a plugin prints. */
export interface PluginAnswer {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** Long enough for a person to log in through a browser. */
const PLUGIN_TIMEOUT = 5 * MINUTE;

/** Runs a credential plugin by the protocol of `client.authentication.k8s.io`. */
export async function runExecPlugin(
  plugin: ExecPlugin,
  cluster: ClusterEntry,
  signal: AbortSignal,
): Promise<PluginAnswer> {
  const name = `the credential plugin ${plugin.command}`;
  const interactive = plugin.interactiveMode !== "Never" && process.stdin.isTTY === true;
  if (plugin.interactiveMode === "Always" && !interactive) {
    throw new Error(`${name} needs a terminal (interactiveMode: Always), and there is none`);
  }

  const request = {
    apiVersion: plugin.apiVersion,
    kind: "ExecCredential",
    spec: { interactive, cluster: plugin.provideClusterInfo ? clusterInfo(cluster) : undefined },
  };
  const child = spawn(plugin.command, plugin.args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify(request),
    },
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
    timeout: PLUGIN_TIMEOUT,
    signal,
  });

  const [output, [status, killedBy]] = await Promise.all([text(child.stdout), once(child, "close")]).catch(
    (error: Error) => {
      throw new Error(`${name} could not be run: ${error.message}. ${plugin.installHint ?? ""}`.trim());
    },
  );
  if (status !== 0) throw new Error(`${name} ended with ${killedBy ?? `status ${status}`}`);

  const answer = (jsonOf(output) as { status?: PluginAnswer } | undefined)?.status;
  if (answer?.token || (answer?.clientCertificateData && answer.clientKeyData)) return answer;
  throw new Error(`${name} did not print an ExecCredential with a token or a client certificate and key`);
}

function clusterInfo(cluster: ClusterEntry): object {
  const ca = inlineOrFile(cluster["certificate-authority-data"], cluster["certificate-authority"]);
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"],
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": cluster["proxy-url"],
    config: cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}
