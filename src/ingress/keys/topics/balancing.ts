import { key, type Topic } from "../key.js";
import { integer, matching, oneOf } from "../values.js";

const PROXY_OPTIONS = {
  no: [],
  v1: ["send-proxy"],
  v2: ["send-proxy-v2"],
  "v2-ssl": ["send-proxy-v2-ssl"],
  "v2-ssl-cn": ["send-proxy-v2-ssl-cn"],
};
const anyNumber = integer(-(2 ** 31));

const keys = {
  algorithm: key({
    name: "balance-algorithm",
    scope: "backend",
    type: matching(/^[a-z][\w-]*(\([\w.-]+\))?( [\w.-]+)*$/, "an algorithm of HAProxy's, such as roundrobin"),
    default: "random(2)",
    meaning: "How an endpoint is chosen: any algorithm of HAProxy's `balance`.",
  }),
  maxconn: key({
    name: "maxconn-server",
    scope: "backend",
    type: anyNumber,
    meaning: "How many requests one endpoint is given at a time. More wait in a queue.",
  }),
  maxqueue: key({
    name: "maxqueue-server",
    scope: "backend",
    type: anyNumber,
    meaning: "How many may wait for one endpoint before they go to another.",
  }),
  proxyProtocol: key({
    name: "proxy-protocol",
    scope: "backend",
    type: oneOf("no", "v1", "v2", "v2-ssl", "v2-ssl-cn"),
    default: "no",
    meaning: "The version of the PROXY protocol to speak to endpoints.",
  }),
};

export const balancing: Topic = {
  title: "Balancing",
  keys: Object.values(keys),

  backend({ lines, serverOptions }, { settings }) {
    // Only consistent hashing lets endpoints come and go without a reload.
    lines.settings.push(`balance ${settings.get(keys.algorithm)}`, "hash-type consistent");
    for (const option of ["maxconn", "maxqueue"] as const) {
      const most = settings.get(keys[option]) ?? 0;
      if (most > 0) serverOptions.push(option, String(most));
    }
    serverOptions.push(...PROXY_OPTIONS[settings.get(keys.proxyProtocol)]);
  },
};
