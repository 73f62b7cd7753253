import { ConfigMap } from "../../api/kubernetes/core.js";
import type { Store } from "../../store/store.js";
import { failedWith } from "../../store/store-error.js";

/** Every ConfigMap that holds revocations or a CRL has these labels. */
export const REVOCATION_LABELS = { "certloom.dev/revocation": "true" } as const;

/** A part of about 140 kB: far below the limit of 1 MiB, and cheap to write again for each new line. */
export const LINES_PER_PART = 2000;

const LINES_KEY = "entries";
const MOST_CONFLICTS = 20;

/** The list that a ConfigMap is a part of, if it is one. The parts of `LIST` are `LIST.0`, `LIST.1` and so on. */
export function listOfPart({ metadata }: ConfigMap): string | undefined {
  return /^(.+)\.\d+$/.exec(metadata.name)?.[1];
}

function numberOf({ metadata }: ConfigMap): number {
  return Number(metadata.name.slice(metadata.name.lastIndexOf(".") + 1));
}

/** The parts of one list, oldest first. */
export function inOrder(parts: readonly ConfigMap[]): ConfigMap[] {
  return parts.toSorted((one, other) => numberOf(one) - numberOf(other));
}

/** The lines of one part. */
export function linesOf(part: ConfigMap | undefined): string[] {
  return (part?.data?.[LINES_KEY] ?? "").split("\n").filter(Boolean);
}

/** A list of lines that only grows. */
export interface AppendOnlyList {
  readonly store: Store;
  readonly namespace: string;
  readonly name: string;
  /** Its parts as last seen, oldest first. They may be out of date. */
  readonly parts: readonly ConfigMap[];
}

/** Writes `lines` after the last part. Every write is refused if somebody else has written meanwhile. */
async function writeAfter(list: AppendOnlyList, lines: readonly string[]): Promise<void> {
  const { store, namespace, name, parts } = list;
  const dataOf = (some: readonly string[]) => ({ [LINES_KEY]: `${some.join("\n")}\n` });
  const last = parts.at(-1);
  const present = linesOf(last);
  const room = last ? Math.max(0, LINES_PER_PART - present.length) : 0;

  if (last && room > 0) {
    await store.patch(ConfigMap, last.metadata, {
      metadata: { resourceVersion: last.metadata.resourceVersion },
      data: dataOf([...present, ...lines.slice(0, room)]),
    });
  }
  let number = last ? numberOf(last) + 1 : 0;
  for (let start = room; start < lines.length; start += LINES_PER_PART) {
    await store.create(ConfigMap, {
      metadata: { namespace, name: `${name}.${number++}`, labels: REVOCATION_LABELS },
      data: dataOf(lines.slice(start, start + LINES_PER_PART)),
    });
  }
}

/**
 * Adds the lines that `missingFrom` finds missing from the list. After another writer came between, it reads
 * the list again and asks again. So a call may be repeated after any failure, and adds nothing twice.
 */
export async function append(
  list: AppendOnlyList,
  missingFrom: (parts: readonly ConfigMap[]) => readonly string[],
): Promise<void> {
  const { store, namespace, name } = list;
  let { parts } = list;
  for (let conflicts = 0; ; conflicts += 1) {
    const lines = missingFrom(parts);
    try {
      if (lines.length > 0) await writeAfter({ ...list, parts }, lines);
      return;
    } catch (error) {
      if (conflicts === MOST_CONFLICTS || !failedWith(error, "Conflict", "AlreadyExists")) throw error;
    }
    const all = await store.list(ConfigMap, { namespace, labels: REVOCATION_LABELS });
    parts = inOrder(all.filter((each) => listOfPart(each) === name));
  }
}
