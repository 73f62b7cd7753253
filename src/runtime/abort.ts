import { addAbortListener, setMaxListeners } from "node:events";

/** Waits for `work`, but no longer than until `signal` aborts. With no work, it waits for the signal. */
export async function unlessAborted(signal: AbortSignal, work?: Promise<unknown>): Promise<void> {
  let listening: Disposable | undefined;
  const aborted = new Promise((resolve) => {
    listening = addAbortListener(signal, resolve);
  });
  try {
    await Promise.race(work ? [work, aborted] : [aborted]);
  } finally {
    listening?.[Symbol.dispose]();
  }
}

/** An `AbortController` whose signal any number of workers may listen to. */
export function sharedAbortController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** A signal that aborts on SIGTERM or SIGINT. A second one ends the process at once. */
export function terminationSignal(): AbortSignal {
  const controller = sharedAbortController();
  process.once("SIGTERM", () => controller.abort());
  process.once("SIGINT", () => controller.abort());
  return controller.signal;
}
