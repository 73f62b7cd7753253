import { Command } from "commander";
import { ConfigMap, Event, Namespace, Secret } from "../../api/kubernetes/core.js";
import { terminationSignal } from "../../runtime/abort.js";
import { createLog } from "../../runtime/log.js";
import { openFolderStore } from "../../store/folder/folder-store.js";
import { failedWith } from "../../store/store-error.js";
import { EXIT, UsageError } from "../exit.js";
import { durationFlag } from "../flags/value-flags.js";
import { features } from "./features.js";
import { runOnce } from "./once.js";
import { addOperatorFlags, type OperatorFlags, setUpOperator } from "./setup.js";

interface LocalFlags extends OperatorFlags {
  readonly state: string;
  readonly once?: boolean;
  readonly timeout: number;
}

/** `certloom local`. */
export function localCommand(): Command {
  const command = new Command("local")
    .description("Run the same controllers on a folder of manifests, with no cluster.")
    .argument("<dir>", "the folder of manifests")
    .option("--state <dir>", "where keys, certificates and status are kept", ".certloom")
    .option("--once", "end when all has settled; exit with 1 if anything is not Ready")
    .addOption(durationFlag("timeout", "with --once, how long to wait for work that is under way", "10m"));
  return addOperatorFlags(command, "folder").action(local);
}

async function local(manifests: string, flags: LocalFlags): Promise<void> {
  const { state, once = false } = flags;
  const termination = terminationSignal();
  // A single run ends with a report. Most problems that the log would show are fixed by then.
  const log = createLog(flags.logLevel ?? (once ? "error" : "info"));
  const kinds = [
    ...new Set([Secret, ConfigMap, Namespace, Event, ...features.flatMap((feature) => feature.kinds)]),
  ];

  const store = await openFolderStore({ manifests, state, kinds, log, watch: !once }).catch(
    (error: unknown) => {
      throw failedWith(error, "NotFound", "Invalid") ? new UsageError(error.message) : error;
    },
  );
  try {
    const signal = AbortSignal.any([termination, store.lost]);
    const runtime = await setUpOperator({ store, log }, flags, {
      mode: "folder",
      stateFolder: state,
      manifestProblems: store.problems,
    });
    if (once) {
      const isWell = await runOnce(runtime, store, { ...flags, kinds, signal });
      process.exitCode = isWell ? EXIT.ok : EXIT.notWell;
    } else {
      log.info({ manifests, state }, "started");
      await runtime.run(signal);
    }
    store.lost.throwIfAborted();
  } finally {
    await store.close();
  }
}
