import { join } from "node:path";
import { Certificate } from "../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { type Condition, isTrue, type WithConditions } from "../../api/condition.js";
import type { Kind } from "../../api/kind.js";
import { controllerOf, type KubeObject, keyOf } from "../../api/object.js";
import { type OperatorNamespaces, Overview } from "../../insight/health/overview.js";
import { ListedSource } from "../../insight/objects/listed-source.js";
import { Lookup } from "../../insight/objects/lookup.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { FolderStore } from "../../store/folder/folder-store.js";
import { describeProblem } from "../../store/folder/manifests/problem.js";
import { formatDuration } from "../../time/duration.js";
import { endedRevocations } from "../commands/revoke/follow.js";
import { printable } from "../output/print.js";
import { showProgress } from "../output/progress.js";
import { statusTable, summarise } from "../output/status-table.js";

/** What a single run needs to know. */
export interface OnceOptions extends OperatorNamespaces {
  readonly kinds: readonly Kind[];
  readonly state: string;
  readonly timeout: number;
  readonly signal: AbortSignal;
}

/** The conditions by which an object says that it does its job. */
const HEALTH_CONDITIONS = ["Ready", "Synced"];

/** Runs until all has settled, prints how things stand, and tells whether all is well. */
export async function runOnce(runtime: Runtime, store: FolderStore, options: OnceOptions): Promise<boolean> {
  // Users cannot delete these from a folder, so only a failure during this run counts.
  const past = await endedRevocations(store);
  const settled = await runUntilSettled(runtime, options);

  const now = runtime.clock.now();
  const selection = { namespace: runtime.namespace };
  const { clusterResourceNamespace, trustNamespace } = options;
  const overview = await Overview.load(new ListedSource(new Lookup(store)), {
    ...selection,
    clusterResourceNamespace,
    trustNamespace,
    operator: "running",
  });
  const summaries = summarise(overview.certificates(), (certificate) => overview.verdictOf(certificate, now));
  if (summaries.length > 0) {
    process.stdout.write(
      `${statusTable(summaries, now).trimEnd()}\n\nSecrets are in ${join(options.state, "secrets", "NAMESPACE", "SECRET")}\n`,
    );
  }

  const otherKinds = options.kinds.filter((kind) => kind !== Certificate);
  const others = await Promise.all(otherKinds.map((kind) => store.list(kind, selection)));
  const faults = others
    .flat()
    .filter(({ metadata }) => !past.has(metadata.uid))
    .flatMap(describeFault);
  if (!settled)
    faults.push(`work was still under way at the end (--timeout is ${formatDuration(options.timeout)})`);

  const problems = store.problems();
  for (const line of [...problems.map(describeProblem), ...faults])
    process.stderr.write(`${printable(line)}\n`);
  return (
    summaries.every(({ ready }) => ready) &&
    faults.length === 0 &&
    problems.every(({ severity }) => severity !== "error")
  );
}

async function runUntilSettled(runtime: Runtime, { timeout, signal }: OnceOptions): Promise<boolean> {
  const certificates = runtime.cache(Certificate);
  const progress = showProgress("Certificates Ready");
  const ticker = setInterval(() => {
    const all = certificates.list();
    progress.update(all.filter((certificate) => isTrue(certificate, "Ready")).length, all.length);
  }, 200);

  const stop = new AbortController();
  const giveUp = (): void => stop.abort();
  const deadline = setTimeout(giveUp, timeout);
  signal.addEventListener("abort", giveUp);
  try {
    const running = runtime.run(stop.signal);
    await Promise.race([runtime.settled(stop.signal), running]);
    const settled = !stop.signal.aborted;
    stop.abort();
    await running;
    return settled;
  } finally {
    clearTimeout(deadline);
    clearInterval(ticker);
    progress.clear();
  }
}

/** A Certificate's own requests are left out, since the table already reports them. */
function describeFault(object: KubeObject): string[] {
  if (object.kind === CertificateRequest.kind && controllerOf(object)) return [];
  const isFault = ({ type, status }: Condition): boolean =>
    HEALTH_CONDITIONS.includes(type) && status !== "True";
  const faults = (object as WithConditions).status?.conditions?.filter(isFault) ?? [];
  return faults.map(
    ({ type, reason, message }) =>
      `${object.kind} ${keyOf(object.metadata)} is not ${type}: ${message || reason}`,
  );
}
