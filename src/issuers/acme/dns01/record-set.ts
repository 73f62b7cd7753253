import { type Backoff, backoffDelay } from "../../../time/backoff.js";
import { SECOND, sleep } from "../../../time/clock.js";
import { type DnsProvider, type ProviderContext, ProviderSetupError, type TxtRecord } from "./provider.js";

const ATTEMPTS = 8;
const PAUSES: Backoff = { first: 50, longest: 2 * SECOND };

/** A name's TXT values as they were read, in the service's own form. */
export interface RecordSet<Value> {
  readonly values: readonly Value[];
  /** Stores other values, or deletes the set for none. It must fail if the set has changed since. */
  replace(values: readonly Value[]): Promise<unknown>;
}

/** A service that writes all the values of a name at once. */
export interface RecordSets<Value> {
  read(record: TxtRecord): Promise<RecordSet<Value>>;
  fromText(text: string): Value;
  toText(value: Value): string;
  /** Whether a failure of `replace` means that somebody else came first. */
  isConflict(error: unknown): boolean;
}

/** Adds and removes single values of such a service, reading again after each conflict. */
export function byRecordSets<Value>(
  sets: RecordSets<Value>,
  { clock, signal }: ProviderContext,
): DnsProvider {
  async function ensure(record: TxtRecord, wanted: boolean): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const { values, replace } = await sets.read(record);
      const others = values.filter((value) => sets.toText(value) !== record.value);
      const present = others.length < values.length;
      if (present === wanted) return;
      try {
        await replace(wanted ? [...others, sets.fromText(record.value)] : others);
        return;
      } catch (error) {
        if (attempt === ATTEMPTS || !sets.isConflict(error)) throw error;
      }
      await sleep(clock, backoffDelay(PAUSES, attempt) * Math.random(), signal);
    }
  }
  return { add: (record) => ensure(record, true), remove: (record) => ensure(record, false) };
}

/** A TXT value as a zone file has it. Those of challenges need no escapes. */
export function quotedTxt(text: string): string {
  return `"${text}"`;
}

/** The reverse of `quoted`, for a service that may have stored either form. */
export function unquoted(text: string): string {
  return text.replace(/^"(.*)"$/, "$1");
}

/** `name` as its zone's file has it: `@` for the apex. */
export function relativeName(name: string, zone: string): string {
  if (name === zone) return "@";
  if (!name.endsWith(`.${zone}`)) throw new ProviderSetupError(`${name} is not in the zone ${zone}`);
  return name.slice(0, -zone.length - 1);
}
