import { type Key, key, type Topic } from "../key.js";
import { ipAddress, oneLine, port, time, urlPath, wholeNumber } from "../values.js";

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
      "Used if `health-check-interval` is not set. If no key about checks is set, only endpoints that have failed a connection are checked this often. The others are checked once a minute.",
  }),
};

const checkKeys = {
  address: key({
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
    type: wholeNumber(1),
    meaning: "How many good checks bring an endpoint back. 2 unless set.",
  }),
  fall: key({
    name: "health-check-fall-count",
    scope: "backend",
    type: wholeNumber(1),
    meaning: "How many failed checks take it out. 3 unless set.",
  }),
};
const agentPort = key({
  name: "agent-check-port",
  scope: "backend",
  type: port,
  meaning: "The port of an agent that tells each endpoint's state and weight.",
});
const agentKeys = {
  port: agentPort,
  address: key({
    name: "agent-check-addr",
    scope: "backend",
    type: ipAddress,
    meaning: "The agent's address, if not the endpoint's.",
  }),
  interval: key({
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

export const healthChecks: Topic = {
  title: "Health checks",
  keys: [...Object.values(keys), ...Object.values(checkKeys), ...Object.values(agentKeys), agentGreeting],

  backend(backend, { settings }) {
    const isAskedFor =
      Object.values(keys).some((asking) => settings.origin(asking)) ||
      Object.values<Key>(checkKeys).some((option) => settings.get(option));
    backend.healthCheck = {
      interval: settings.get(keys.interval) || settings.get(keys.oldInterval) || 1,
      // Checking thousands of healthy endpoints every two seconds would cost more than the traffic does.
      onlyAfterFailure: !isAskedFor,
      path: settings.get(keys.uri),
      address: settings.get(checkKeys.address),
      port: settings.get(checkKeys.port),
      rise: settings.get(checkKeys.rise),
      fall: settings.get(checkKeys.fall),
    };

    const port = settings.get(agentPort);
    if (!port) return;
    backend.agent = {
      port,
      address: settings.get(agentKeys.address),
      interval: settings.get(agentKeys.interval),
      greeting: settings.get(agentGreeting)?.replaceAll("\\n", "\n").replaceAll("\\r", "\r"),
    };
  },
};
