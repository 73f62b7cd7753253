import {
  BY_COMMAND_LABEL,
  CertificateRevocation,
  WORKING,
} from "../../../api/certloom/certificate-revocation.js";
import { readyOf } from "../../../revocation/revoke/progress.js";
import type { Store, WatchEvent } from "../../../store/store.js";
import { later, systemClock } from "../../../time/clock.js";
import { printable } from "../../output/print.js";

/** Waits until a revocation has its outcome, for at most `timeout` milliseconds. Resolves to its last state. */
export async function followRevocation(
  store: Store,
  first: CertificateRevocation,
  timeout: number,
): Promise<CertificateRevocation> {
  const { namespace, name } = first.metadata;
  const stop = new AbortController();
  let latest = first;

  const hear = (event: WatchEvent<CertificateRevocation>): void => {
    if (!("object" in event) || event.object.metadata.name !== name) return;
    const ready = readyOf(event.object);
    if (ready?.reason === WORKING && ready.message !== readyOf(latest)?.message)
      process.stderr.write(`${printable(ready.message ?? "")}\n`);
    latest = event.object;
    if (event.type === "deleted" || (ready && ready.reason !== WORKING)) stop.abort();
  };

  const cancelTimeout = systemClock.at(later(systemClock.now(), timeout), () => stop.abort());
  await store.watch(
    CertificateRevocation,
    { namespace, fields: { "metadata.name": name } },
    hear,
    stop.signal,
  );
  cancelTimeout();
  return latest;
}

/** The uids of the revocations that the command wrote, and that have their outcome. */
export async function endedRevocations(store: Store): Promise<Set<string | undefined>> {
  const all = await store.list(CertificateRevocation, { labels: { [BY_COMMAND_LABEL]: "true" } });
  const ended = all.filter((revocation) => (readyOf(revocation)?.reason ?? WORKING) !== WORKING);
  return new Set(ended.map(({ metadata }) => metadata.uid));
}
