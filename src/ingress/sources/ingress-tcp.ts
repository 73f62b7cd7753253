import { type KubeObject, keyOf } from "../../api/object.js";
import type { View } from "../inputs/source.js";
import { globalSettings } from "../keys/layers.js";
import { tcpAddress } from "../keys/topics/binds.js";
import { clientAuthorityOf } from "../keys/topics/client-certificates.js";
import { tcpServicePort } from "../keys/topics/tcp-services.js";
import { hostname } from "../keys/values.js";
import { nameOf } from "../model/claims.js";
import { newListener } from "../model/listener.js";
import { ANY_HOST, type Fragment, type StreamRoute, type TlsHost } from "../model/routing.js";
import { isGatewayPort } from "../options.js";
import type { Served } from "./ingress-class.js";
import { certificateFor, hostsOf, pathsOf, targetOf } from "./ingress-rules.js";
import { proxySettings, withListenerKeys } from "./proxy-settings.js";
import { serviceBackend } from "./service-backend.js";

const isNeighbour = (a: KubeObject, b: KubeObject | undefined): boolean =>
  a.metadata.namespace === b?.metadata.namespace;

/** What the Ingresses with one `tcp-service-port`, the oldest first, add to the model. */
export function buildTcpPort(members: readonly Served[], view: View): Fragment {
  const global = globalSettings(view);
  // The port, with its keys and whether it ends TLS, belongs to the namespace of its oldest Ingress.
  const [first] = members;
  const owners = members.filter(({ ingress }) => isNeighbour(ingress, first?.ingress));
  const settings = global.under(
    ...owners.map(({ own }) => own),
    ...owners.flatMap(({ inherited }) => inherited),
  );
  const port = settings.get(tcpServicePort);
  if (!port) return {};
  const servesHttp = view.shared(proxySettings).listeners.some((listener) => listener.port === port);
  if (servesHttp || isGatewayPort(port, view.options)) {
    const use = servesHttp ? "serves HTTP" : "is kept for Gateways";
    for (const { ingress } of members)
      view.warn(ingress, "PortConflict", `the port ${port} ${use}; choose another`);
    return {};
  }

  const ingresses = members.map(({ ingress }) => ingress);
  const endsTls = owners.some(({ ingress }) => ingress.spec?.tls?.length);
  const streams = new Map<string, StreamRoute>();
  const tlsHosts: TlsHost[] = [];

  for (const { ingress, own, inherited } of members) {
    const lacksTls = !endsTls && ingress.spec?.tls?.length;
    if (!isNeighbour(ingress, first?.ingress) && (lacksTls || !view.options.hostSharing)) {
      const cause = lacksTls ? "which ends no TLS there" : "and ports are not shared";
      view.warn(ingress, "PortConflict", `the port ${port} is taken by ${nameOf(first?.ingress)}, ${cause}`);
      view.warn(
        first?.ingress,
        "PortConflict",
        `${nameOf(ingress)} asks for the port ${port} too, and is refused`,
      );
      continue;
    }
    const context = { view, settings: global.under(own, ...inherited) };
    const hosts = hostsOf(ingress).filter((host) => host === ANY_HOST || hostname.parse(host));

    for (const host of hosts) {
      const [rule] = pathsOf(ingress, host);
      const winner = streams.get(host)?.owner;
      if (rule && winner) {
        view.warn(
          ingress,
          "RouteConflict",
          `${host || "any host"} on port ${port} is taken by the Ingress ${keyOf(winner.metadata)}`,
        );
      }
      if (!rule || winner) continue;

      const place = { port, host, owner: ingress };
      const neighbours = ingresses.filter((other) => isNeighbour(other, ingress));
      const certificate = endsTls ? certificateFor(host, neighbours, view) : undefined;
      const tls: TlsHost = { ...place, certificates: certificate ? [certificate] : [] };
      const backend = serviceBackend(targetOf(ingress, rule.backend, "tcp", view.warn), context, (draft) => {
        tls.clientAuthority = clientAuthorityOf(context);
        if (tls.clientAuthority?.verify === "required")
          draft.policies.push({ type: "clientCertificate", ifMissing: "close" });
      });
      streams.set(host, { ...place, backends: [{ backend, weight: 1 }] });
      if (endsTls) tlsHosts.push(tls);
    }
  }

  const listener = newListener(endsTls ? "tls" : "tcp", settings.get(tcpAddress) ?? "", port, ingresses[0]);
  return {
    listeners: [withListenerKeys(listener, { view, settings })],
    streams: [...streams.values()],
    tlsHosts,
  };
}
