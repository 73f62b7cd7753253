import { wholeNumber } from "../../keys/values.js";
import { type AnnotationTopic, annotation } from "../annotation.js";
import { onOrOff } from "../values.js";

const KILOBYTE = 1024;
const everywhere = { scope: "backend" } as const;

const keys = {
  rate: annotation(
    "limit-rate",
    wholeNumber(),
    "Kilobytes a second for each response. As in nginx, it needs `proxy-buffering: on`, and does not slow gRPC. With FastCGI it gets a Warning and has no effect.",
    everywhere,
  ),
  after: annotation(
    "limit-rate-after",
    wholeNumber(),
    "Kilobytes that are sent before that limit counts.",
    everywhere,
  ),
};

/** It is listed as needless, since nothing is buffered. It only decides whether the rate counts. */
const buffering = annotation("proxy-buffering", onOrOff, "", everywhere);

export const bandwidth: AnnotationTopic = {
  title: "Bandwidth",
  annotations: Object.values(keys),

  apply(backend, { settings, view }) {
    const rate = settings.get(keys.rate);
    if (!rate || backend.protocol === "h2") return;
    const asker = settings.origin(keys.rate)?.object;
    if (backend.fastCgi) {
      view.warn(asker, "UnsupportedKey", "limit-rate has no effect. HAProxy cannot slow a FastCGI response.");
      return;
    }
    if (!settings.get(buffering)) {
      view.warn(
        asker,
        "MisplacedKey",
        "limit-rate has no effect without proxy-buffering: on, as in ingress-nginx",
      );
      return;
    }
    const freeBytes = (settings.get(keys.after) ?? 0) * KILOBYTE;
    backend.policies.push({ type: "responseRate", bytesPerSecond: rate * KILOBYTE, freeBytes });
  },
};
