import { key, type Topic } from "../key.js";
import { matching, time } from "../values.js";

const algorithm = key({
  name: "balance-algorithm",
  scope: "backend",
  type: matching(/^[a-z][\w-]*(\([\w.-]+\))?( [\w.-]+)*$/, "an algorithm of HAProxy's, such as roundrobin"),
  default: "random(2)",
  meaning: "How an endpoint is chosen: any algorithm of HAProxy's `balance`.",
});
const checkInterval = key({
  name: "backend-check-interval",
  scope: "backend",
  type: time,
  default: "2s",
  meaning:
    "How often endpoints are checked. Unless it is set, only those that have failed a connection are " +
    "checked so often, and the others once a minute.",
});

export const balancing: Topic = {
  title: "Balancing",
  keys: [algorithm, checkInterval],

  backend(backend, { settings }) {
    // Only consistent hashing lets endpoints come and go without a reload.
    backend.lines.settings.push(`balance ${settings.get(algorithm)}`, "hash-type consistent");

    // Checking thousands of healthy endpoints every two seconds would cost more than the traffic does.
    const interval = String(settings.get(checkInterval));
    const watchful = [
      "60s",
      "fastinter",
      interval,
      "downinter",
      interval,
      "observe",
      "layer4",
      "error-limit",
      "1",
    ];
    backend.serverOptions.push("check", "inter", ...(settings.origin(checkInterval) ? [interval] : watchful));
  },
};
