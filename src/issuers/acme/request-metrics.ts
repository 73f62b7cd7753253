import { Counter, type Registry, Summary } from "prom-client";
import { type AcmeAction, actionMethods, type RequestObserver } from "../../acme/actions.js";

const NAME = "certmanager_http_acme_client_request";
const labelNames = ["scheme", "host", "action", "method", "status"];

/** cert-manager's status for a request that got no answer. */
const NO_ANSWER = 999;
const TOO_MANY_REQUESTS = 429;

/** Registers cert-manager's metrics of ACME requests. It returns what makes the observer for a directory's URL. */
export function requestMetrics(registry: Registry): (server: string) => RequestObserver {
  const registers = [registry];
  const count = new Counter({
    name: `${NAME}_count`,
    help: "Requests to ACME servers.",
    labelNames,
    registers,
  });
  const duration = new Summary({
    name: `${NAME}_duration_seconds`,
    help: "How long requests to ACME servers took.",
    percentiles: [0.5, 0.9, 0.99],
    maxAgeSeconds: 600,
    ageBuckets: 5,
    labelNames,
    registers,
  });

  return (server) => {
    // The directory's host stands for all its URLs, so that a server cannot add series at will.
    const { protocol, host } = new URL(server);
    const labelsOf = (action: AcmeAction, status: number) => ({
      scheme: protocol.slice(0, -1),
      host,
      action,
      method: actionMethods[action],
      status,
    });
    // rate() cannot see the first step of a series that begins at 1, and a rate limit is often met only once.
    for (const action of Object.keys(actionMethods) as AcmeAction[])
      count.inc(labelsOf(action, TOO_MANY_REQUESTS), 0);

    return (action) => {
      const end = duration.startTimer();
      return (status = NO_ANSWER) => {
        count.inc(labelsOf(action, status));
        end(labelsOf(action, status));
      };
    };
  };
}
