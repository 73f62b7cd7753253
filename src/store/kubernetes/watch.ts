import { type Kind, resourceName } from "../../api/kind.js";
import type { KubeObject } from "../../api/object.js";
import { type Backoff, backoffDelay } from "../../time/backoff.js";
import { type Clock, SECOND, sleep } from "../../time/clock.js";
import type { Selection, WatchEvent } from "../store.js";
import { failedWith } from "../store-error.js";
import type { ApiClient } from "./client.js";
import { type Collection, followChanges, listAll } from "./collection.js";
import type { Discovery } from "./discovery.js";
import { ApiRefusal } from "./refusal.js";

/** Where a watch tells of trouble that it gets over by itself. */
export interface WatchLog {
  warn(fields: object, message: string): void;
}

/** What the watches of one store share. */
export interface WatchParts {
  readonly client: ApiClient;
  readonly discovery: Discovery;
  readonly clock: Clock;
  readonly log?: WatchLog;
  /** How long one watch request lasts, in milliseconds. */
  readonly watchLength: number;
}

const RECONNECT: Backoff = { first: SECOND / 10, longest: 10 * SECOND };

/** How often to look for an API that is not served. Watching CRDs would take rights that we lack. */
const DISCOVERY_INTERVAL = 1.5 * SECOND;

/** A watch that ends sooner counts as a failure, so that a server which hangs up is not hammered. */
const HEALTHY_LENGTH = SECOND / 2;

/** Reports the objects of a selection and their changes, through any outage, until `signal` aborts. */
export async function watchKind<T extends KubeObject>(
  { client, discovery, clock, log, watchLength }: WatchParts,
  kind: Kind<T>,
  selection: Selection,
  report: (event: WatchEvent<T>) => void,
  signal: AbortSignal,
): Promise<void> {
  let place: { collection: Collection<T>; resourceVersion: string } | undefined;
  let saidUnserved = false;
  let saidForbidden = false;
  let failures = 0;

  const tell = (event: WatchEvent<T>): void => {
    saidUnserved = event.type === "unserved";
    if (!signal.aborted) report(event);
  };

  const relist = async (): Promise<typeof place> => {
    const apiVersion = await discovery.servedVersion(kind);
    if (!apiVersion) return undefined;

    const collection = { client, kind, apiVersion, selection, signal };
    tell({ type: "listing" });
    const resourceVersion = await listAll(collection, (object) => tell({ type: "listed", object }));
    tell({ type: "synced", resourceVersion });
    return { collection, resourceVersion };
  };

  const follow = async (from: NonNullable<typeof place>): Promise<void> => {
    const started = clock.now().getTime();
    try {
      await followChanges(from.collection, from.resourceVersion, watchLength, ({ type, object }) => {
        from.resourceVersion = object.metadata.resourceVersion ?? from.resourceVersion;
        if (type !== "BOOKMARK") tell({ type: type === "DELETED" ? "deleted" : "changed", object });
      });
    } catch (error) {
      if (!(error instanceof ApiRefusal) && clock.now().getTime() - started > RECONNECT.longest) failures = 0;
      throw error;
    }
    failures = clock.now().getTime() - started < HEALTHY_LENGTH ? failures + 1 : 0;
  };

  while (!signal.aborted) {
    try {
      place ??= await relist();
      if (place) {
        await follow(place);
      } else {
        failures = 0;
        if (!saidUnserved) tell({ type: "unserved" });
        await sleep(clock, DISCOVERY_INTERVAL, signal);
      }
    } catch (error) {
      failures += 1;
      if (!place && selection.mayBeForbidden && failedWith(error, "Forbidden")) {
        if (!saidForbidden) log?.warn({ resource: resourceName(kind) }, error.message);
        saidForbidden = true;
        tell({ type: "unserved" });
      } else if (failedWith(error, "Unserved") || (error instanceof ApiRefusal && error.lostTrack)) {
        place = undefined;
      } else if (!signal.aborted) {
        const fields = { resource: resourceName(kind), error: (error as Error).message, failures };
        log?.warn(fields, "Lost a watch; trying again");
      }
    }
    if (failures > 0) await sleep(clock, backoffDelay(RECONNECT, failures), signal);
  }
}
