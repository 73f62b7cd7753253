import { z } from "zod";
import { generatedName } from "../../api/generated-name.js";
import { ConfigMap } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { Runtime } from "../../runtime/runtime.js";
import { failedWith } from "../../store/store-error.js";
import { CLOCK_SKEW, DAY, later } from "../../time/clock.js";
import type { WantedSecret } from "./tracking.js";

const PREFIX = "acme.certloom.dev/";

/** An entry is removed this long after it was written and its wait has ended. */
const KEPT_FOR = 7 * DAY;

const time = z.iso.datetime().transform((text) => new Date(text));
const entrySchema = z.object({
  identity: z.string(),
  failures: z.number(),
  notBefore: time.optional(),
  stored: z.array(time),
  savedAt: time,
});
type Entry = z.infer<typeof entrySchema>;

/** What has happened for one Secret since its names or the account's settings last changed. */
export interface History {
  readonly identity: string;
  failures: number;
  notBefore?: Date;
  /** When certificates were stored within the last check period. */
  stored: Date[];
  /** A certificate that was issued and could not be stored yet. It is held in memory only. */
  unstored?: Record<string, string>;
}

/**
 * The histories during one term as leader. Each is saved as an annotation of the tokens' ConfigMap, so that
 * the wait before the next order survives a restart or a change of leader.
 */
export class Histories {
  readonly #runtime: Runtime;
  readonly #configMap: ObjectRef;
  readonly #histories = new Map<string, History>();
  /** The entries that earlier terms saved, by annotation, until they are first used. A damaged entry is `undefined`. */
  #inherited: Promise<Map<string, Entry | undefined>> | undefined;

  constructor(runtime: Runtime, configMap: ObjectRef) {
    this.#runtime = runtime;
    this.#configMap = configMap;
  }

  async of(secret: ObjectRef, { names, account }: WantedSecret): Promise<History> {
    const name = annotationOf(secret);
    const inherited = await this.#load();
    const entry = inherited.get(name);
    inherited.delete(name);

    // An entry from the future was written before the clock was set back, and its waits are too long.
    const isSound = entry && entry.savedAt <= later(this.#runtime.clock.now(), CLOCK_SKEW);
    const known = this.#histories.get(name) ?? (isSound ? entry : undefined);
    const identity = generatedName("demand", [JSON.stringify([names, account])]);
    const history = known?.identity === identity ? known : { identity, failures: 0, stored: [] };
    this.#histories.set(name, history);
    return history;
  }

  /** Forgets a Secret that no Ingress asks for. What was saved stays, in case one asks again after a restart. */
  forget(secret: ObjectRef): void {
    this.#histories.delete(annotationOf(secret));
  }

  /** Saves a history, and removes old ones. A failure is only logged: it must not keep a certificate from being renewed. */
  async save(secret: ObjectRef, { identity, failures, notBefore, stored }: History): Promise<void> {
    const { store, clock, log } = this.#runtime;
    const ref = this.#configMap;
    const entry: Entry = { identity, failures, notBefore, stored, savedAt: clock.now() };
    const annotations = { [annotationOf(secret)]: JSON.stringify(entry) };
    const removals = Object.fromEntries((await this.#takeOld()).map((name) => [name, null]));
    const patch = () =>
      store.patch(ConfigMap, ref, { metadata: { annotations: { ...removals, ...annotations } } });
    try {
      await patch().catch(async (error: unknown) => {
        if (!failedWith(error, "NotFound")) throw error;
        await store.create(ConfigMap, { metadata: { ...ref, annotations } }).catch((refusal: unknown) => {
          if (!failedWith(refusal, "AlreadyExists")) throw refusal;
          return patch();
        });
      });
    } catch (err) {
      log.warn({ secret: keyOf(secret), err }, "cannot save the ACME backoff, so a restart forgets it");
    }
  }

  async #takeOld(): Promise<string[]> {
    const inherited = await this.#load();
    const limit = later(this.#runtime.clock.now(), -KEPT_FOR);
    const old = [...inherited]
      .filter(([, entry]) => !entry || (entry.savedAt < limit && (entry.notBefore ?? entry.savedAt) < limit))
      .map(([name]) => name);
    for (const name of old) inherited.delete(name);
    return old;
  }

  #load(): Promise<Map<string, Entry | undefined>> {
    this.#inherited ??= this.#runtime.store.get(ConfigMap, this.#configMap).then(
      (found) => {
        const ours = Object.entries(found?.metadata.annotations ?? {}).filter(([name]) =>
          name.startsWith(PREFIX),
        );
        return new Map(ours.map(([name, text]) => [name, readEntry(text)]));
      },
      (error: unknown) => {
        this.#inherited = undefined;
        throw error;
      },
    );
    return this.#inherited;
  }
}

function annotationOf({ namespace = "", name }: ObjectRef): string {
  return `${PREFIX}${generatedName(name, [namespace])}`;
}

function readEntry(text: string): Entry | undefined {
  try {
    return entrySchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
