import { isDeepStrictEqual } from "node:util";
import type { Condition } from "../../api/condition.js";
import type { Kind } from "../../api/kind.js";
import type { ParentRef } from "../../api/kubernetes/gateway.js";
import type { LoadBalancerAddress } from "../../api/kubernetes/networking.js";
import type { KubeObject } from "../../api/object.js";
import type { Omission, Ports } from "../model/routing.js";
import { stamped } from "./conditions.js";

/** What is known only when a status is written. */
export interface Moment {
  readonly now: Date;
  readonly generation: number | undefined;
  readonly controllerName: string;
  readonly addresses: readonly LoadBalancerAddress[] | undefined;
  readonly ports: Omit<Ports, "omissions">;
  /** What the proxy has left out of this object. */
  readonly omissions: readonly Omission[];
}

/** Gives the fields that an object's status should have, or nothing if there is nothing to say yet. */
export type StatusReport<T> = (current: T, moment: Moment) => Record<string, unknown> | undefined;

/** Takes what a build has found out about one state of an object. */
export interface Reports {
  file<T extends KubeObject>(kind: Kind<T>, object: T, report: StatusReport<T>): void;
}

/** What we say of a route and one parent, or of a policy and one ancestor. */
export interface Entry {
  readonly ref: ParentRef;
  readonly conditions: readonly Condition[];
}

interface StoredEntry {
  readonly parentRef?: ParentRef;
  readonly ancestorRef?: ParentRef;
  readonly controllerName: string;
  readonly conditions: Condition[];
}

/**
 * The status lists that several controllers write to: the name of an entry's reference, and the CRDs' size
 * limit.
 */
const LISTS = {
  parents: { field: "parentRef", most: 32 },
  ancestors: { field: "ancestorRef", most: 16 },
} as const;

/**
 * A report that replaces our entries with these. Entries keep their positions, so that controllers do not
 * keep reordering the list.
 */
export function entriesReport(list: keyof typeof LISTS, entries: readonly Entry[]): StatusReport<KubeObject> {
  const { field, most } = LISTS[list];

  return (object, moment) => {
    const { controllerName } = moment;
    const current = (object as { status?: Record<string, StoredEntry[]> }).status?.[list] ?? [];
    const isOurs = (stored: StoredEntry): boolean => stored.controllerName === controllerName;
    if (entries.length === 0 && !current.some(isOurs)) return undefined;

    const store = ({ ref, conditions }: Entry, before?: StoredEntry): StoredEntry => ({
      [field]: ref,
      controllerName,
      conditions: stamped(before?.conditions, conditions, moment),
    });
    const unplaced = new Set(entries);
    const kept = current.flatMap((stored) => {
      if (!isOurs(stored)) return [stored];
      const entry = [...unplaced].find(({ ref }) => isDeepStrictEqual(ref, stored[field]));
      return entry && unplaced.delete(entry) ? [store(entry, stored)] : [];
    });
    return { [list]: [...kept, ...[...unplaced].map((entry) => store(entry))].slice(0, most) };
  };
}
