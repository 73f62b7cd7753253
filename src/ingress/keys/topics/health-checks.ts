import { quote } from "../../haproxy/text.js";
import { type Context, type Key, key, type Topic } from "../key.js";
import { integer, ipAddress, oneLine, port, time, urlPath } from "../values.js";

const keys = {
  uri: key({
    name: "health-check-uri",
    scope: "backend",
    type: urlPath,
    meaning: "Checks endpoints by asking for this path, not only by connecting.",
  }),
  interval: key({
    name: "health-check-interval",
    scope: "backend",
    type: time,
    meaning: "How often endpoints are checked.",
  }),
  oldInterval: key({
    name: "backend-check-interval",
    scope: "backend",
    type: time,
    default: "2s",
    meaning:
      "The same, unless that is set. While no key about checks is set, only endpoints that have failed a connection are checked so often, and the others once a minute.",
  }),
};

/** Keys by the word of a `server` line that takes their value. */
const checkOptions: Record<string, Key<string | number>> = {
  addr: key({
    name: "health-check-addr",
    scope: "backend",
    type: ipAddress,
    meaning: "The address to check, if not the endpoint's.",
  }),
  port: key({
    name: "health-check-port",
    scope: "backend",
    type: port,
    meaning: "The port to check, if not the endpoint's.",
  }),
  rise: key({
    name: "health-check-rise-count",
    scope: "backend",
    type: integer(1),
    meaning: "How many good checks bring an endpoint back. 2 unless set.",
  }),
  fall: key({
    name: "health-check-fall-count",
    scope: "backend",
    type: integer(1),
    meaning: "How many failed checks take it out. 3 unless set.",
  }),
};
const agentPort = key({
  name: "agent-check-port",
  scope: "backend",
  type: port,
  meaning: "The port of an agent that tells each endpoint's state and weight.",
});
const agentOptions: Record<string, Key<string | number>> = {
  "agent-port": agentPort,
  "agent-addr": key({
    name: "agent-check-addr",
    scope: "backend",
    type: ipAddress,
    meaning: "The agent's address, if not the endpoint's.",
  }),
  "agent-inter": key({
    name: "agent-check-interval",
    scope: "backend",
    type: time,
    meaning: "How often the agent is asked. 2s unless set.",
  }),
};
const agentGreeting = key({
  name: "agent-check-send",
  scope: "backend",
  type: oneLine,
  meaning:
    "Text to send to the agent. `\\n` stands for a line break, and makes each change of endpoints take a reload.",
});

function wordsOf(options: Record<string, Key<string | number>>, { settings }: Context): string[] {
  return Object.entries(options).flatMap(([word, option]) => {
    const value = settings.get(option);
    return value ? [word, String(value)] : [];
  });
}

export const healthChecks: Topic = {
  title: "Health checks",
  keys: [
    ...Object.values(keys),
    ...Object.values(checkOptions),
    ...Object.values(agentOptions),
    agentGreeting,
  ],

  backend({ lines, serverOptions }, context) {
    const { settings } = context;
    const uri = settings.get(keys.uri);
    if (uri) lines.settings.push(`option httpchk GET ${quote(uri)}`);

    // Checking thousands of healthy endpoints every two seconds would cost more than the traffic does.
    const interval = String(settings.get(keys.interval) || settings.get(keys.oldInterval) || 1);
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
    const options = wordsOf(checkOptions, context);
    const isAskedFor = options.length > 0 || Object.values(keys).some((asking) => settings.origin(asking));
    serverOptions.push("check", "inter", ...(isAskedFor ? [interval] : watchful), ...options);

    if (!settings.get(agentPort)) return;
    const greeting = settings.get(agentGreeting)?.replaceAll("\\n", "\n").replaceAll("\\r", "\r");
    serverOptions.push(
      "agent-check",
      ...wordsOf(agentOptions, context),
      ...(greeting ? ["agent-send", greeting] : []),
    );
  },
};
