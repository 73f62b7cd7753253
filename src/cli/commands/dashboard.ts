import { isIP } from "node:net";
import { Command, Option } from "commander";
import { isLoopback, serveDashboard } from "../../insight/dashboard/server.js";
import { dashboardKinds } from "../../insight/dashboard/views.js";
import { terminationSignal } from "../../runtime/abort.js";
import { type ListenAddress, parseListenAddress } from "../../runtime/health-server.js";
import { createLog } from "../../runtime/log.js";
import { addConnectFlags, type ConnectFlags, withStore } from "../connect.js";
import { flagValue } from "../exit.js";
import { addNamespaceFlags, type NamespaceFlags } from "../flags/namespace-flags.js";

interface DashboardFlags extends ConnectFlags, NamespaceFlags {
  readonly listen: Required<ListenAddress>;
}

const DEFAULT_ADDRESS = "127.0.0.1:9410";

/** `certloom dashboard`. */
export function dashboardCommand(): Command {
  const listen = new Option("--listen <host:port>", "a loopback address; port 0 takes any free one")
    .argParser(flagValue(parseLoopback))
    .default(parseLoopback(DEFAULT_ADDRESS), DEFAULT_ADDRESS);
  const command = new Command("dashboard")
    .description("Serve a read-only status page on loopback: of all namespaces, or of the one in -n.")
    .addOption(listen);
  return addNamespaceFlags(addConnectFlags(command, { output: false })).action(dashboard);
}

async function dashboard(flags: DashboardFlags): Promise<void> {
  const { listen: address, state, clusterResourceNamespace, trustNamespace } = flags;
  await serveDashboard(
    {
      address,
      state,
      clusterResourceNamespace,
      trustNamespace,
      isConfined: flags.namespace !== undefined && !flags.allNamespaces,
      log: createLog("warn"),
      withStore: (work) => withStore(flags, dashboardKinds, work),
      onListening: (url) => process.stdout.write(`The status page is at ${url} (Ctrl+C ends it)\n`),
    },
    terminationSignal(),
  );
}

function parseLoopback(text: string): Required<ListenAddress> {
  const { host = "127.0.0.1", port } = parseListenAddress(text);
  if (!isLoopback(isIP(host) === 6 ? `[${host}]` : host)) {
    throw new Error("The page asks for no login, so it listens on loopback only. Reach it through `ssh -L`.");
  }
  return { host, port };
}
