import { isDeepStrictEqual } from "node:util";
import type { FieldSet, KubeObject, ManagedFields } from "../../api/object.js";
import type { ApplyOptions } from "../store.js";
import { fromMembers, membersOf, mergeEdit } from "./merge.js";

/** Server-side apply, forced: `current` with `fields` set and recorded as their owner's. */
export function applyFields(current: KubeObject, fields: object, options: ApplyOptions): KubeObject {
  const { fieldOwner: manager, subresource } = options;
  const entries = current.metadata.managedFields ?? [];
  const previous = entries.find((entry) => entry.manager === manager && entry.subresource === subresource);
  const fieldsV1 = fieldSetOf(fields, "");

  const stillWanted = [
    fieldsV1,
    ...entries.filter((entry) => entry !== previous).map((entry) => entry.fieldsV1),
  ];
  const pruned = withoutFields(current, "", previous?.fieldsV1 ?? {}, stillWanted);
  const next = mergeEdit(pruned, undefined, fields) as KubeObject;

  const own: ManagedFields = { manager, operation: "Apply", ...(subresource && { subresource }), fieldsV1 };
  const managedFields = entries.map((entry) => (entry === previous ? own : released(entry, current, next)));
  return withOwners(next, previous ? managedFields : [...managedFields, own]);
}

/** `next`, in which nobody owns any longer a field that differs from `current`. */
export function releaseChangedFields(current: KubeObject, next: KubeObject): KubeObject {
  const entries = current.metadata.managedFields ?? [];
  return withOwners(
    next,
    entries.map((entry) => released(entry, current, next)),
  );
}

function withOwners(object: KubeObject, entries: ManagedFields[]): KubeObject {
  const owners = entries.filter(({ fieldsV1 = {} }) => Object.keys(fieldsV1).length > 0);
  return {
    ...object,
    metadata: { ...object.metadata, managedFields: owners.length > 0 ? owners : undefined },
  };
}

function released(entry: ManagedFields, before: KubeObject, after: KubeObject): ManagedFields {
  return { ...entry, fieldsV1: unchangedFields(entry.fieldsV1 ?? {}, "", before, after) };
}

function fieldSetOf(value: unknown, name: string): FieldSet {
  const members = [...(membersOf(value, name) ?? [])];
  return Object.fromEntries(members.map(([member, each]) => [member, fieldSetOf(each, member)]));
}

function unchangedFields(set: FieldSet, name: string, before: unknown, after: unknown): FieldSet {
  const [old, current] = [membersOf(before, name), membersOf(after, name)];
  const kept: FieldSet = {};
  for (const [member, below = {}] of Object.entries(set)) {
    if (isDeepStrictEqual(old?.get(member), current?.get(member))) kept[member] = below;
    else if (member.startsWith("f:")) {
      const rest = unchangedFields(below, member, old?.get(member), current?.get(member));
      if (Object.keys(rest).length > 0) kept[member] = rest;
    }
  }
  return kept;
}

/** `value` less the fields of `owned` that none of `wanted` has. Nothing, if that empties it. */
function withoutFields(
  value: unknown,
  name: string,
  owned: FieldSet,
  wanted: (FieldSet | undefined)[],
): unknown {
  const isWanted = wanted.some(Boolean);
  const members = membersOf(value, name);
  if (!members || (!isWanted && name.startsWith("k:"))) return isWanted ? value : undefined;

  for (const [member, below = {}] of Object.entries(owned)) {
    const wantedBelow = wanted.map((set) => set?.[member]);
    const rest = withoutFields(members.get(member), member, below, wantedBelow);
    if (rest === undefined) members.delete(member);
    else members.set(member, rest);
  }
  return members.size === 0 && !isWanted ? undefined : fromMembers(members, value);
}
