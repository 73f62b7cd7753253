import type { ProxySettings } from "../../model/settings.js";
import { type Context, type Key, key, RouteRefusal, type Topic, type ValueType } from "../key.js";
import { boolean, matching, oneLine, time, token, wholeNumber } from "../values.js";
import { stopTimeout } from "./timeouts.js";

const timeOrShare: ValueType<(whole: number) => number> = {
  expects: "a time such as 30s, or a share such as 25%",
  parse(text) {
    const [, percent] = /^(\d\d?|100)%$/.exec(text) ?? [];
    if (percent) return (whole) => (whole * Number(percent)) / 100;
    const length = time.parse(text);
    return length === undefined ? undefined : (whole) => Math.min(length, whole);
  },
};

function obsolete(name: string, meaning: string): Key {
  return key({ name, scope: "global", type: oneLine, needless: true, meaning });
}

const ONE_PROCESS = "Since 2.5, HAProxy runs as one process with threads. See `nbthread`.";

const keys = {
  balancers: obsolete("nbproc-balance", ONE_PROCESS),
  decrypters: obsolete("nbproc-ssl", ONE_PROCESS),
  htx: obsolete("use-htx", "Since 2.1, HAProxy has no other way to read HTTP."),
  connections: key({
    name: "max-connections",
    scope: "global",
    type: wholeNumber(1),
    default: "2000",
    meaning: "How many connections HAProxy takes at a time.",
  }),
  threads: key({
    name: "nbthread",
    scope: "global",
    type: wholeNumber(1, 64),
    meaning: "How many threads it runs. One for each CPU unless set.",
  }),
  useCpuMap: key({
    name: "use-cpu-map",
    scope: "global",
    type: boolean,
    default: "true",
    meaning: "Pins threads to CPUs, if `cpu-map` is set or `nbthread` is over 1.",
  }),
  cpuMap: key({
    name: "cpu-map",
    scope: "global",
    type: matching(/^[\w:/, -]+$/, "a value for HAProxy's cpu-map, such as auto:1/1-2 0-1"),
    meaning: "Which thread runs on which CPU. The first on the first, and so on, unless set.",
  }),
  maxReloads: key({
    name: "worker-max-reloads",
    scope: "global",
    type: wholeNumber(),
    default: "0",
    meaning: "How many reloads a replaced process may outlive. 0 for any number.",
  }),
  closeSessions: key({
    name: "close-sessions-duration",
    scope: "global",
    type: timeOrShare,
    meaning:
      "With `--track-old-instances`, the connections of a replaced process are closed one by one. This is how long that takes. It ends when `timeout-stop` does.",
  }),
  useUser: key({
    name: "use-haproxy-user",
    scope: "global",
    type: boolean,
    default: "false",
    meaning: "A HAProxy that starts as root becomes the user and group `haproxy`.",
  }),
  user: key({ name: "username", scope: "global", type: token, meaning: "Another user for it to become." }),
  group: key({ name: "groupname", scope: "global", type: token, meaning: "Another group for it to take." }),
  chroot: key({
    name: "use-chroot",
    scope: "global",
    type: boolean,
    default: "false",
    meaning:
      "A HAProxy that starts as root shuts itself in an empty folder. It cannot be used with `ssl-passthrough`, `auth-url` or `oauth`, which need its own sockets.",
  }),
};

function pinningOf({ settings }: Context): ProxySettings["process"]["pinning"] {
  const snippet = settings.get(keys.cpuMap);
  if (!settings.get(keys.useCpuMap)) return undefined;
  if (snippet) return { snippet };
  return (settings.get(keys.threads) ?? 0) > 1 ? "inOrder" : undefined;
}

function dropPrivileges({ process, owner }: ProxySettings, { settings, view }: Context): void {
  const usual = settings.get(keys.useUser) ? "haproxy" : undefined;
  const user = settings.get(keys.user) ?? usual;
  const group = settings.get(keys.group) ?? usual;
  const chroot = settings.get(keys.chroot);
  // `haproxy -c` accepts these settings, but HAProxy then fails to start.
  if ((user || group || chroot) && !view.options.mayDropPrivileges) {
    throw new RouteRefusal(
      owner,
      "a key that changes HAProxy's user, group or root folder needs it to start as root",
    );
  }
  Object.assign(process, { user, group, chroot });
}

export const haproxyProcess: Topic = {
  title: "The HAProxy process",
  keys: Object.values(keys),

  proxy(proxy, context) {
    const { settings } = context;
    proxy.process.maxConnections = settings.get(keys.connections);
    proxy.process.threads = settings.get(keys.threads);
    proxy.process.pinning = pinningOf(context);
    proxy.process.maxReloads = settings.get(keys.maxReloads) || undefined;

    const over = settings.get(keys.closeSessions)?.(settings.get(stopTimeout));
    if (over) proxy.closeSessions = { over, stopTimeout: settings.get(stopTimeout) };
    dropPrivileges(proxy, context);
  },
};
