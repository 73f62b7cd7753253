import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../api/json.js";

/** The members of a map or merged list, under the names that Kubernetes' `FieldsV1` gives them. */
export type Members = Map<string, unknown>;

/** Lists that merge item by item, and the field that tells their items apart. Any other is one value. */
const LIST_KEYS = new Map([
  ["f:conditions", "type"],
  ["f:ownerReferences", "uid"],
  ["f:webhooks", "name"],
]);

/** The members of `value`, which is itself the member `name`; nothing if it does not come apart. */
export function membersOf(value: unknown, name: string): Members | undefined {
  if (isRecord(value)) return new Map(Object.entries(value).map(([field, each]) => [`f:${field}`, each]));
  if (!Array.isArray(value)) return undefined;
  if (name === "f:finalizers") return new Map(value.map((item) => [`v:${JSON.stringify(item)}`, item]));

  const key = LIST_KEYS.get(name);
  if (!key || !value.every((item) => isRecord(item) && key in item)) return undefined;
  return new Map(value.map((item) => [`k:${JSON.stringify({ [key]: item[key] })}`, item]));
}

/** The reverse of `membersOf`, for a value shaped like `model`. */
export function fromMembers(members: Members, model: unknown): unknown {
  const present = [...members].filter(([, value]) => value !== undefined);
  if (Array.isArray(model)) return present.map(([, value]) => value);
  return Object.fromEntries(present.map(([name, value]) => [name.slice("f:".length), value]));
}

/** RFC 7386. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const fields = new Map(isRecord(target) ? Object.entries(target) : []);
  for (const [field, value] of Object.entries(patch)) {
    if (value === null) fields.delete(field);
    else fields.set(field, mergePatch(fields.get(field), value));
  }
  return Object.fromEntries(fields);
}

/** Makes to `current` the edit that turned `before` into `after`, and leaves the rest of it alone. */
export function mergeEdit(current: unknown, before: unknown, after: unknown, name = ""): unknown {
  if (isDeepStrictEqual(before, after)) return current;

  const members = membersOf(current, name);
  const old = membersOf(before, name);
  const edited = after === undefined && old && !name.startsWith("k:") ? new Map() : membersOf(after, name);
  if (!members || !edited || Array.isArray(current) !== Array.isArray(after ?? before)) return after;

  for (const member of new Set([...(old?.keys() ?? []), ...edited.keys()])) {
    members.set(member, mergeEdit(members.get(member), old?.get(member), edited.get(member), member));
  }
  const isEmpty = [...members.values()].every((value) => value === undefined);
  return isEmpty && after === undefined ? undefined : fromMembers(members, current);
}
