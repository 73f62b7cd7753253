import { key, type Topic } from "../key.js";
import { matching, oneOf, wholeNumber } from "../values.js";

const anyNumber = wholeNumber(-(2 ** 31));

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
    meaning: "How many requests may wait for one endpoint before they go to another.",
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

  backend(backend, { settings }) {
    const [active, queued] = [keys.maxconn, keys.maxqueue].map((most) =>
      Math.max(0, settings.get(most) ?? 0),
    );
    const version = settings.get(keys.proxyProtocol);
    backend.balancing = { by: "snippet", words: settings.get(keys.algorithm).split(" ") };
    backend.capacity = { active, queued };
    backend.proxyProtocol = version === "no" ? undefined : version;
  },
};
