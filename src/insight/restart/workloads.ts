import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { workloadKinds } from "../../api/kubernetes/apps.js";
import { ClusterTrustBundle } from "../../api/kubernetes/cluster-trust-bundle.js";
import { ConfigMap, Secret } from "../../api/kubernetes/core.js";
import { matchesLabels } from "../../api/label-selector.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import type { Outcome } from "../../runtime/controller.js";
import type { Runtime } from "../../runtime/runtime.js";
import { watch } from "../../runtime/watch.js";
import { later, SECOND } from "../../time/clock.js";
import { combinedMark, configMapMarks, marksOf, secretMarks } from "./certificate-marks.js";
import { type Mount, mountLabel, mountsOf } from "./mounts.js";

const OPT_IN = "certloom.dev/restart-on-renewal";
/** On the workload: the marks of the certificates that its Pods were last started with. */
const RECORD = "certloom.dev/mounted-certificates";
/** On the Pod template: changing it is what rolls the Pods. */
const RESTARTED_AT = "certloom.dev/restarted-at";

/** Changes that come together, as a leaf's `ca.crt` and a bundle do, make one roll. */
const GATHER = 2 * SECOND;

type MarksByMount = Record<string, string>;

/** Adds the controller that rolls annotated workloads. Of all others it knows only the metadata. */
export function addWorkloadRestarts(runtime: Runtime): void {
  const { clock, events, store } = runtime;
  const readers = {
    Secret: runtime.reader(Secret, secretMarks),
    ConfigMap: runtime.reader(ConfigMap, configMapMarks),
  };
  // Whoever is confined to one namespace has no right to list these.
  const bundles = runtime.namespace ? undefined : runtime.cache(ClusterTrustBundle);
  const rollAt = new Map<string, Date>();

  const workloads = workloadKinds.map((kind) => {
    const reader = runtime.reader(kind, (workload) => ({
      version: workload.metadata.resourceVersion,
      record: workload.metadata.annotations?.[RECORD],
      mounts: mountsOf(workload),
    }));
    const within = reader.cache.index((each) => (isOptedIn(each) ? [each.metadata.namespace ?? "", ""] : []));
    return { kind, reader, within };
  });
  /** An object without a namespace concerns all. */
  const optedInNear = ({ metadata }: KubeObject): ObjectRef[] =>
    workloads.flatMap(({ within }) => within(metadata.namespace ?? "").map(queueRef));

  async function markOf(mount: Mount, namespace: string | undefined): Promise<string | undefined> {
    if (mount.kind !== "ClusterTrustBundle") {
      return combinedMark(await readers[mount.kind].read({ namespace, name: mount.name }), mount.keys);
    }
    const { name, signerName, labelSelector } = mount;
    const chosen = (bundles?.list() ?? []).filter(({ metadata, spec }) =>
      name
        ? metadata.name === name
        : labelSelector && spec.signerName === signerName && matchesLabels(labelSelector, metadata.labels),
    );
    return combinedMark(marksOf(chosen.map(({ metadata, spec }) => [metadata.name, spec.trustBundle])));
  }

  async function reconcile(queued: ObjectRef): Promise<Outcome> {
    const [kindName, name = ""] = queued.name.split("/");
    const ref = { namespace: queued.namespace, name };
    const { kind, reader } = workloads.find((each) => each.kind.kind === kindName) ?? {};
    const workload = reader?.cache.get(ref);
    const dueAt = rollAt.get(keyOf(queued)) ?? later(clock.now(), GATHER);
    rollAt.delete(keyOf(queued));
    if (!kind || !reader || !workload) return undefined;

    if (!isOptedIn(workload)) {
      reader.forget(ref);
      if (hasRecord(workload))
        await store.patch(kind, ref, { metadata: { annotations: { [RECORD]: null } } });
      return undefined;
    }

    const seen = await reader.read(ref);
    if (!seen) return undefined;
    const before = readRecord(seen.record);
    const now: MarksByMount = {};
    for (const mount of seen.mounts) {
      // While a Secret is gone, the Pods still have what it held.
      const mark = (await markOf(mount, ref.namespace)) ?? before[mountLabel(mount)];
      if (mark) now[mountLabel(mount)] = mark;
    }
    if (isDeepStrictEqual(before, now)) return undefined;

    const changed = Object.keys(now).filter((label) => label in before && before[label] !== now[label]);
    if (changed.length > 0 && dueAt > clock.now()) {
      rollAt.set(keyOf(queued), dueAt);
      return { againAt: dueAt };
    }

    // The record and the roll are one write, so no crash can lose a roll or repeat it.
    const template = { metadata: { annotations: { [RESTARTED_AT]: clock.now().toISOString() } } };
    await store.patch(kind, ref, {
      metadata: { resourceVersion: seen.version, annotations: { [RECORD]: JSON.stringify(now) } },
      ...(changed.length > 0 && { spec: { template } }),
    });
    if (changed.length > 0)
      events.normal(workload, "Restarted", `Certificates changed in ${changed.join(", ")}`);
    return undefined;
  }

  const when = ({ metadata: before }: KubeObject, { metadata: after }: KubeObject): boolean =>
    before.generation !== after.generation || !isDeepStrictEqual(before.annotations, after.annotations);
  runtime.controller({
    name: "restart-on-renewal",
    concurrency: 4,
    watches: [
      ...workloads.map(({ reader }) =>
        watch(reader.cache, (each) => (isOptedIn(each) || hasRecord(each) ? [queueRef(each)] : []), { when }),
      ),
      watch(readers.Secret.cache, optedInNear),
      watch(readers.ConfigMap.cache, optedInNear),
      ...(bundles ? [watch(bundles, optedInNear, { optional: true })] : []),
    ],
    reconcile,
  });
}

function isOptedIn({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[OPT_IN] === "true";
}

function hasRecord({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[RECORD] !== undefined;
}

/** Three kinds share one queue. */
function queueRef({ kind, metadata }: KubeObject): ObjectRef {
  return { namespace: metadata.namespace, name: `${kind}/${metadata.name}` };
}

/** A record that somebody has damaged counts as none, which rolls nothing. */
function readRecord(text = "{}"): MarksByMount {
  try {
    return z.record(z.string(), z.string()).parse(JSON.parse(text));
  } catch {
    return {};
  }
}
