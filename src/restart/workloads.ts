import { isDeepStrictEqual } from "node:util";
import { restartAnnotations } from "../api/certloom/restart.js";
import type { Kind } from "../api/kind.js";
import { type Workload, workloadKinds } from "../api/kubernetes/apps.js";
import { mountLabel, mountsOf } from "../api/kubernetes/mounts.js";
import { type KubeObject, keyOf, type ObjectRef } from "../api/object.js";
import type { Outcome } from "../runtime/controller.js";
import type { Runtime } from "../runtime/runtime.js";
import { perTerm } from "../runtime/term.js";
import { watch } from "../runtime/watch.js";
import { later, SECOND } from "../time/clock.js";
import { formatDuration } from "../time/duration.js";
import { MountedCertificates, readMarks } from "./mounted-certificates.js";
import { RestartQueue } from "./queue.js";
import { isRollingOut } from "./rollout.js";

/** How restarts are paced. */
export interface RestartOptions {
  /** The most rollouts at once. With 0, nothing waits for its turn. */
  readonly concurrency: number;
  /** How long a rollout may keep others waiting, in milliseconds. */
  readonly timeout: number;
}

/** Wait this long, so that related changes, such as to a leaf's `ca.crt` and a bundle, cause one restart. */
const GATHER = 2 * SECOND;

const { optIn, record, pending, restartedAt } = restartAnnotations;

function digest(workload: Workload) {
  const { metadata, spec } = workload;
  const restarted = Date.parse(spec?.template?.metadata?.annotations?.[restartedAt] ?? "");
  return {
    version: metadata.resourceVersion,
    record: metadata.annotations?.[record],
    pending: metadata.annotations?.[pending],
    mounts: mountsOf(workload),
    /** When we last restarted it, if it is still rolling out. */
    rollingSince: restarted && isRollingOut(workload) ? new Date(restarted) : undefined,
  };
}

/** An annotated workload, and what was read of it. */
interface Seen extends ReturnType<typeof digest> {
  readonly kind: Kind<Workload>;
  readonly workload: KubeObject;
}

interface Term {
  readonly queue: RestartQueue;
  readonly gatherUntil: Map<string, Date>;
  /** Resolves once the queue knows the rollouts that earlier terms began. */
  recovered?: Promise<void>;
}

/** Adds the controller that rolls annotated workloads. Of all others it knows only the metadata. */
export function addWorkloadRestarts(runtime: Runtime, { concurrency, timeout }: RestartOptions): void {
  const { clock, events, store } = runtime;
  const mounted = new MountedCertificates(runtime);
  const termOf = perTerm((): Term => ({ queue: new RestartQueue(concurrency), gatherUntil: new Map() }));

  const workloads = workloadKinds.map((kind) => {
    const reader = runtime.reader(kind, digest);
    const within = reader.cache.index((each) => (isOptedIn(each) ? [each.metadata.namespace ?? "", ""] : []));
    return { kind, reader, within };
  });
  const optedInWithin = (namespace = ""): ObjectRef[] =>
    workloads.flatMap(({ within }) => within(namespace).map(queueRef));

  /** Reads a workload. One that is no longer annotated loses our annotations. */
  async function see(queued: ObjectRef): Promise<Seen | undefined> {
    const [kindName, name = ""] = queued.name.split("/");
    const ref = { namespace: queued.namespace, name };
    const { kind, reader } = workloads.find((each) => each.kind.kind === kindName) ?? {};
    const workload = reader?.cache.get(ref);
    if (!kind || !reader || !workload) return undefined;
    if (isOptedIn(workload)) {
      const read = await reader.read(ref);
      return read && { ...read, kind, workload };
    }
    reader.forget(ref);
    if (hasRecord(workload))
      await store.patch(kind, ref, { metadata: { annotations: { [record]: null, [pending]: null } } });
    return undefined;
  }

  /**
   * Until when a workload's rollout keeps others waiting, if it does now. A start time in the future is
   * ignored.
   */
  function rolloutDeadline(seen: Seen | undefined): Date | undefined {
    const since = seen?.rollingSince;
    const now = clock.now();
    return since && since <= now && now < later(since, timeout) ? later(since, timeout) : undefined;
  }

  async function recover(queue: RestartQueue): Promise<void> {
    for (const queued of concurrency > 0 ? optedInWithin() : []) {
      const seen = await see(queued);
      if (seen?.rollingSince && rolloutDeadline(seen)) queue.start(queued, seen.rollingSince);
    }
  }

  async function reconcile(queued: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const term = termOf(signal);
    const { queue } = term;
    term.recovered ??= recover(queue).catch((error: unknown) => {
      term.recovered = undefined;
      throw error;
    });
    await term.recovered;

    try {
      const seen = await see(queued);
      if (queue.isRolling(queued)) {
        const deadline = rolloutDeadline(seen);
        if (deadline) return { againAt: deadline };
        if (seen?.rollingSince) {
          const message = `The rollout is not complete after ${formatDuration(timeout)}; other workloads wait for it no longer`;
          events.warning(seen.workload, "RolloutTimedOut", message);
        }
        queue.leave(queued);
      }
      if (seen) return await restartIfDue(queued, seen, term);
      queue.leave(queued);
      return undefined;
    } catch (error) {
      // One that cannot be read or written must not block the line.
      if (queue.isWaiting(queued)) queue.leave(queued);
      throw error;
    } finally {
      const { next } = queue;
      if (next && keyOf(next) !== keyOf(queued)) controller.wake(next);
    }
  }

  async function restartIfDue(queued: ObjectRef, seen: Seen, { queue, gatherUntil }: Term): Promise<Outcome> {
    const write = (annotations: Record<string, string | null>, more?: object) =>
      store.patch(seen.kind, seen.workload.metadata, {
        metadata: { resourceVersion: seen.version, annotations },
        ...more,
      });
    const gathered = gatherUntil.get(keyOf(queued)) ?? later(clock.now(), GATHER);
    gatherUntil.delete(keyOf(queued));

    const before = readMarks(seen.record);
    const marks = await mounted.marksOf(seen.mounts, queued.namespace, before);
    const changed = Object.keys(marks).filter((label) => label in before && before[label] !== marks[label]);
    const upToDate = { [record]: JSON.stringify(marks), [pending]: null };
    if (changed.length === 0) {
      queue.leave(queued);
      if (!isDeepStrictEqual(before, marks) || seen.pending !== undefined) await write(upToDate);
      return undefined;
    }
    if (!queue.isWaiting(queued) && gathered > clock.now()) {
      gatherUntil.set(keyOf(queued), gathered);
      return { againAt: gathered };
    }

    const now = clock.now();
    const turn = concurrency > 0 ? queue.join(queued) : now;
    if (!turn || turn > now) {
      const mounts = seen.mounts.filter((mount) => changed.includes(mountLabel(mount)));
      const objects = [...new Set(mounts.flatMap((mount) => mounted.objectsOf(mount)))].join(" ");
      if (!turn && objects !== seen.pending) await write({ [pending]: objects });
      return turn && { againAt: turn };
    }

    // If the write fails, the next reconcile finds no rollout and gives the place back.
    if (concurrency > 0) queue.start(queued, now);
    // The record and the roll are one write, so no crash can lose a roll or repeat it.
    await write(upToDate, {
      spec: { template: { metadata: { annotations: { [restartedAt]: now.toISOString() } } } },
    });
    events.normal(seen.workload, "Restarted", `Certificates changed in ${changed.join(", ")}`);
    return undefined;
  }

  const controller = runtime.controller({
    name: "restart-on-renewal",
    concurrency: 4,
    watches: [
      // A change of status alone may be the end of a rollout.
      ...workloads.map(({ reader }) =>
        watch(reader.cache, (each) => (isOptedIn(each) || hasRecord(each) ? [queueRef(each)] : [])),
      ),
      // An object without a namespace concerns all.
      ...mounted.watches(({ metadata }) => optedInWithin(metadata.namespace)),
    ],
    reconcile,
  });
}

function isOptedIn({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[optIn] === "true";
}

function hasRecord({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[record] !== undefined;
}

/** Three kinds share one queue. */
function queueRef({ kind, metadata }: KubeObject): ObjectRef {
  return { namespace: metadata.namespace, name: `${kind}/${metadata.name}` };
}
