import { refOf } from "../../api/object.js";
import { type Usable, usableAuthority, usableKeyPair } from "../inputs/certificates.js";
import type { Contents, Source, View } from "../inputs/source.js";
import { RouteRefusal } from "../keys/key.js";
import { globalSettings } from "../keys/layers.js";
import { contentsOf } from "../keys/references.js";
import { tcpAddress } from "../keys/topics/binds.js";
import { port as portNumber, time } from "../keys/values.js";
import type { Backend } from "../model/backend.js";
import { newListener } from "../model/listener.js";
import { ANY_HOST, type Fragment, type TlsHost } from "../model/routing.js";
import { isGatewayPort } from "../options.js";
import { proxySettings, withListenerKeys } from "./proxy-settings.js";
import { serviceBackend } from "./service-backend.js";

const FORM = "NAMESPACE/SERVICE:PORT[:PROXY[:PROXY-V1|PROXY-V2[:TLS-SECRET[:CHECK-INTERVAL[:CA-SECRET]]]]]";
const PROXY_VERSIONS = new Map<string, Backend["proxyProtocol"]>([
  ["", undefined],
  ["PROXY", "v2"],
  ["PROXY-V2", "v2"],
  ["PROXY-V1", "v1"],
]);

/** The ports of `--tcp-services-configmap`. */
export const tcpServicesSource: Source = {
  name: "tcp-services",
  parts: [],
  fixedParts: ["all"],

  build(_part, view) {
    const configMap = view.options.tcpServices && view.configMap(view.options.tcpServices);
    if (!configMap) return {};

    const fragments = [...configMap.data].flatMap(([port, entry]) => {
      try {
        return [buildPort(port, entry, configMap, view)];
      } catch (error) {
        if (!(error instanceof RouteRefusal)) throw error;
        view.warn(configMap.object, "InvalidTcpService", `the port ${port} is not served: ${error.message}`);
        return [];
      }
    });
    return {
      listeners: fragments.flatMap(({ listeners = [] }) => listeners),
      streams: fragments.flatMap(({ streams = [] }) => streams),
      tlsHosts: fragments.flatMap(({ tlsHosts = [] }) => tlsHosts),
    };
  },
};

function buildPort(portText: string, entry: string, { object: owner }: Contents, view: View): Fragment {
  const fields = entry.split(/:(?!\/\/)/).map((field) => field.trim());
  const [service = "", servicePort, proxyIn = "", proxyOut = "", tlsSecret, check, caSecret] = fields;
  const port = portNumber.parse(portText);
  const interval = check === "-" ? 0 : time.parse(check || "2s");
  if (!port) throw new RouteRefusal(owner, "its key must be a port number");
  if (
    !service.includes("/") ||
    !servicePort ||
    !PROXY_VERSIONS.has(proxyOut.toUpperCase()) ||
    interval === undefined ||
    (caSecret && !tlsSecret)
  ) {
    throw new RouteRefusal(owner, `write it as ${FORM}`);
  }
  if (view.shared(proxySettings).listeners.some((listener) => listener.port === port)) {
    throw new RouteRefusal(owner, "it serves HTTP");
  }
  if (isGatewayPort(port, view.options)) throw new RouteRefusal(owner, "it is kept for Gateways");

  const context = { view, settings: globalSettings(view) };
  const place = { port, host: ANY_HOST, owner };
  const target = { service: refOf(service), port: servicePort, mode: "tcp", owner } as const;
  const backend = serviceBackend(target, context, (draft) => {
    draft.healthCheck = interval > 0 ? { interval } : undefined;
    // In ingress-nginx, `PROXY` without a version means version 1.
    const isFirst = view.options.nginx && proxyOut.toUpperCase() === "PROXY";
    draft.proxyProtocol = isFirst ? "v1" : PROXY_VERSIONS.get(proxyOut.toUpperCase());
    draft.agent = draft.capacity = undefined;
  });

  const listener = newListener(
    tlsSecret ? "tls" : "tcp",
    context.settings.get(tcpAddress) ?? "",
    port,
    owner,
  );
  withListenerKeys(listener, context).acceptsProxyProtocol = proxyIn.toUpperCase() === "PROXY";
  return {
    listeners: [listener],
    streams: [{ ...place, backends: [{ backend, weight: 1 }] }],
    tlsHosts: tlsSecret ? [{ ...place, ...tlsOf(tlsSecret, caSecret, view) }] : [],
  };
}

function tlsOf(
  tlsSecret: string,
  caSecret: string | undefined,
  view: View,
): Pick<TlsHost, "certificates" | "clientAuthority"> {
  function read<T>(name: string, use: (secret: Contents | undefined) => Usable<T>): T {
    const { value, problem } = use(contentsOf(name, view));
    if (value === undefined) throw new RouteRefusal(undefined, `${name} cannot be used: ${problem}`);
    return value;
  }
  return {
    certificates: [read(tlsSecret, usableKeyPair)],
    clientAuthority: caSecret
      ? { authority: read(caSecret, usableAuthority), verify: "required" }
      : undefined,
  };
}
