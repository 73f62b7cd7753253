import { isIP } from "node:net";
import { Command, Option } from "commander";
import { Board } from "../insight/dashboard/board.js";
import { isLoopback, serveDashboard } from "../insight/dashboard/server.js";
import { explain } from "../insight/explain/explain.js";
import { explainedKinds } from "../insight/explain/kinds.js";
import { Lookup } from "../insight/explain/lookup.js";
import { terminationSignal } from "../runtime/abort.js";
import { type ListenAddress, parseListenAddress } from "../runtime/health-server.js";
import { createLog } from "../runtime/log.js";
import { systemClock } from "../time/clock.js";
import { addConnectFlags, type ConnectFlags, withStore } from "./connect.js";
import { flagValue } from "./exit.js";
import { addNamespaceFlags, type NamespaceFlags } from "./namespace-flags.js";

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
  const signal = terminationSignal();
  await withStore(flags, explainedKinds, async ({ store, namespace }) => {
    const isConfined = flags.namespace !== undefined && !flags.allNamespaces;
    const board = await Board.open(store, createLog("warn"), { namespace, isConfined }, signal);
    const { clusterResourceNamespace, trustNamespace } = flags;
    try {
      await serveDashboard(flags.listen, signal, {
        board,
        explain: (ref) =>
          explain(
            { lookup: new Lookup(store), now: systemClock.now(), clusterResourceNamespace, trustNamespace },
            { kind: "certificate", ...ref },
          ),
        onListening: (url) => process.stdout.write(`The status page is at ${url} (Ctrl+C ends it)\n`),
      });
    } finally {
      await board.close();
    }
  });
}

function parseLoopback(text: string): Required<ListenAddress> {
  const { host = "127.0.0.1", port } = parseListenAddress(text);
  if (!isLoopback(isIP(host) === 6 ? `[${host}]` : host)) {
    throw new Error("The page asks for no login, so it listens on loopback only. Reach it through `ssh -L`.");
  }
  return { host, port };
}
