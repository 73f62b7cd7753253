import { Command } from "commander";
import type { ObjectRef } from "../../api/object.js";
import { terminationSignal } from "../../runtime/abort.js";
import type { ElectionOptions } from "../../runtime/leader-election.js";
import { createLog, messageOf } from "../../runtime/log.js";
import { Predecessor } from "../../runtime/predecessor.js";
import type { Runtime } from "../../runtime/runtime.js";
import { openKubernetesStore } from "../../store/kubernetes/kubernetes-store.js";
import { systemClock } from "../../time/clock.js";
import { addClusterFlags } from "../connect.js";
import { UsageError } from "../exit.js";
import { booleanFlag } from "../flags/boolean-flag.js";
import { addCarriedFlags, carryOver } from "../flags/carried/carry-over.js";
import { certManagerLeaseFlag } from "../flags/cert-manager-lease.js";
import { durationFlag } from "../flags/value-flags.js";
import { addOperatorFlags, type OperatorFlags, setUpOperator } from "./setup.js";

interface RunFlags extends OperatorFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly certManagerLease: Required<ObjectRef> | "";
  readonly leaderElect: boolean;
  readonly leaderElectionNamespace?: string;
  readonly leaderElectionLeaseDuration: number;
  readonly leaderElectionRenewDeadline?: number;
  readonly leaderElectionRetryPeriod?: number;
}

/** `certloom run`. */
export function runCommand(): Command {
  const command = addClusterFlags(new Command("run"))
    .description("Run the operator on a cluster.")
    .addOption(certManagerLeaseFlag())
    .addOption(booleanFlag("leader-elect", "share a Lease with other replicas", true))
    .option("--leader-election-namespace <name>", "where the Lease is (default: --namespace, or kube-system)")
    .addOption(
      durationFlag("leader-election-lease-duration", "how long a silent leader keeps the Lease", "15s"),
    )
    .addOption(
      durationFlag(
        "leader-election-renew-deadline",
        "how long a leader writes without a renewal (default: 2/3 of that)",
      ),
    )
    .addOption(
      durationFlag(
        "leader-election-retry-period",
        "how often the leader renews (default: 1/5 of the deadline)",
      ),
    );
  return addCarriedFlags(addOperatorFlags(command, "cluster")).action(run);
}

async function run(_: unknown, command: Command): Promise<void> {
  const notes = carryOver(command);
  const flags = command.opts<RunFlags>();
  const signal = terminationSignal();
  const log = createLog(flags.logLevel);
  for (const note of notes) log.info(note);
  const election = flags.leaderElect ? electionOf(flags) : undefined;

  let runtime: Runtime | undefined;
  // The store asks again just before it sends, since a write may wait in line while the Lease runs out.
  const mayWrite = (): boolean => runtime?.leading ?? false;
  const { kubeconfig, context } = flags;
  const store = await openKubernetesStore({ kubeconfig, context, log, mayWrite }).catch((error: unknown) => {
    throw new UsageError(messageOf(error));
  });

  const lease = flags.certManagerLease;
  const predecessor = lease ? new Predecessor("cert-manager", lease, store, systemClock, log) : undefined;

  try {
    runtime = await setUpOperator({ store, log, election, predecessor }, flags, {
      mode: "cluster",
      apiServerCa: store.certificateAuthority,
    });
    log.info({ server: store.server }, "started");
    await runtime.run(signal);
    log.info("stopped");
  } finally {
    await store.close();
  }
}

function electionOf(flags: RunFlags): ElectionOptions {
  const {
    leaderElectionLeaseDuration: leaseDuration,
    leaderElectionRenewDeadline: renewDeadline,
    leaderElectionRetryPeriod: retryPeriod,
  } = flags;
  if (renewDeadline && renewDeadline >= leaseDuration) {
    throw new UsageError(
      "--leader-election-renew-deadline must be shorter than --leader-election-lease-duration",
    );
  }
  if (retryPeriod && retryPeriod >= (renewDeadline ?? (leaseDuration * 2) / 3)) {
    throw new UsageError(
      "--leader-election-retry-period must be shorter than --leader-election-renew-deadline",
    );
  }
  const namespace = flags.leaderElectionNamespace || flags.namespace || "kube-system";
  return { lease: { name: "certloom", namespace }, leaseDuration, renewDeadline, retryPeriod };
}
