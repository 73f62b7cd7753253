/** HAProxy 2.6 cannot retry after a 429. Some later branches learned it in a patch release, so HAProxy is asked. */
import type { Backend } from "../model/backend.js";
import type { ConfigUnit } from "./config-units.js";
import { section } from "./text.js";

const TOO_MANY_REQUESTS = 429;

/** A backend without its retry after a 429, if HAProxy refuses that. */
export function withUsableRetries(backend: Backend, accepts: (unit: ConfigUnit) => boolean): Backend {
  const { retries, owner } = backend;
  if (!retries?.statuses?.includes(TOO_MANY_REQUESTS)) return backend;
  const unit: ConfigUnit = {
    id: "retry after 429",
    owner,
    what: "a retry after the status 429",
    outcome: "that status goes to the client",
    sample: (name) => ({
      sections: [section(`backend ${name}`, [`retry-on ${TOO_MANY_REQUESTS}`])],
      files: [],
    }),
  };
  if (accepts(unit)) return backend;
  const statuses = retries.statuses.filter((status) => status !== TOO_MANY_REQUESTS);
  return { ...backend, retries: { ...retries, statuses } };
}
