import type { Kind } from "../../src/api/kind.js";
import type { KubeObject } from "../../src/api/object.js";
import type { Selection, Store, WatchEvent } from "../../src/store/store.js";
import { eventually, onCleanup } from "../harness/index.js";

/** Watches until told to stop or the test file ends. `story` has a line an event, such as "changed a". */
export function watching(store: Store, kind: Kind, selection: Selection = {}) {
  const events: WatchEvent<KubeObject>[] = [];
  const story: string[] = [];
  const stopping = new AbortController();
  const record = (event: WatchEvent<KubeObject>) => {
    events.push(event);
    story.push("object" in event ? `${event.type} ${event.object.metadata.name}` : event.type);
  };
  const done = store.watch(kind, selection, record, stopping.signal);
  const stop = () => {
    stopping.abort();
    return done;
  };
  onCleanup(stop);

  const sees = (line: string, times = 1) =>
    eventually(() => {
      if (story.filter((told) => told === line).length < times) throw new Error(`No "${line}" in: ${story}`);
      return true;
    });
  return { events, story, sees, stop };
}
