import { key, type Topic, type ValueType } from "../key.js";
import { hostname, ipAddress, listOf, port, time, token, wholeNumber } from "../values.js";

/** Server slots for addresses that DNS may return later are reserved in blocks of this size. */
const SLOTS = 32;

const nameserver: ValueType<string> = {
  expects: "ADDRESS[:PORT]",
  parse(text) {
    if (ipAddress.parse(text)) return `${text}:53`;
    const [, address = "", number = ""] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
    return ipAddress.parse(address) && port.parse(number) ? `${address}:${number}` : undefined;
  },
};

const resolver: ValueType<readonly [name: string, nameservers: string[]]> = {
  expects: "a line such as NAME=ADDRESS:PORT,ADDRESS:PORT",
  parse(text) {
    const [, name, list = ""] = /^([\w.-]+)=(.+)$/.exec(text) ?? [];
    const nameservers = listOf(nameserver).parse(list);
    return name && nameservers ? [name, nameservers] : undefined;
  },
};

const keys = {
  resolvers: key({
    name: "dns-resolvers",
    scope: "global",
    type: listOf(resolver, /\n/),
    meaning: "Sets of name servers, one a line, as `NAME=ADDRESS:PORT,...`.",
  }),
  use: key({
    name: "use-resolver",
    scope: "backend",
    type: token,
    meaning:
      "HAProxy finds the Service's addresses through that set, not through its endpoints. Use a headless Service.",
  }),
  domain: key({
    name: "dns-cluster-domain",
    scope: "global",
    type: hostname,
    default: "cluster.local",
    meaning: "The end of Services' DNS names.",
  }),
  payload: key({
    name: "dns-accepted-payload-size",
    scope: "global",
    type: wholeNumber(512, 65535),
    default: "8192",
    meaning: "The longest answer that name servers are offered to send.",
  }),
  valid: key({
    name: "dns-hold-valid",
    scope: "global",
    type: time,
    default: "1s",
    meaning: "How long an answer is used before the name is asked for again.",
  }),
  obsolete: key({
    name: "dns-hold-obsolete",
    scope: "global",
    type: time,
    default: "0s",
    meaning: "How long an address is kept after it has left the answers.",
  }),
  retry: key({
    name: "dns-timeout-retry",
    scope: "global",
    type: time,
    default: "1s",
    meaning: "How long to wait for an answer before asking again.",
  }),
};

export const resolvers: Topic = {
  title: "DNS",
  keys: Object.values(keys),

  proxy(proxy, { settings }) {
    for (const [name, nameservers] of new Map(settings.get(keys.resolvers))) {
      proxy.resolvers.push({
        name,
        nameservers,
        longestAnswer: settings.get(keys.payload),
        validFor: settings.get(keys.valid),
        obsoleteFor: settings.get(keys.obsolete),
        retryAfter: settings.get(keys.retry),
      });
    }
  },

  backend(backend, { settings, service, view }) {
    const name = settings.get(keys.use);
    if (!name || !service) return;
    if (!new Map(settings.get(keys.resolvers)).has(name)) {
      view.warn(
        settings.origin(keys.use)?.object,
        "InvalidKey",
        `use-resolver names ${name}, which dns-resolvers lacks; it is ignored`,
      );
      return;
    }

    const { metadata } = service.object;
    const { targetPort = service.port.port, name: portName } = service.port;
    const domain = `${metadata.name}.${metadata.namespace}.svc.${settings.get(keys.domain)}`;
    // A named target port may have a different number in each Pod. Only an SRV record gives that number.
    const target = typeof targetPort === "number" ? `${domain}:${targetPort}` : `_${portName}._tcp.${domain}`;
    backend.lookup = {
      target,
      resolver: name,
      slots: SLOTS * (Math.floor(service.listed.length / SLOTS) + 1),
    };
    backend.endpoints = [];
  },
};
