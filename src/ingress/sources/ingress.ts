import { Ingress } from "../../api/kubernetes/networking.js";
import type { ObjectIndex, Source } from "../inputs/source.js";
import { annotatedKeys } from "../keys/layers.js";
import { tcpServicePort } from "../keys/topics/tcp-services.js";
import { hostname } from "../keys/values.js";
import { ANY_HOST } from "../model/routing.js";
import type { SourceOptions } from "../options.js";
import { servedAmong } from "./ingress-class.js";
import { buildHost } from "./ingress-host.js";
import { hostsOf } from "./ingress-rules.js";
import { buildTcpPort } from "./ingress-tcp.js";

const HOST = "host ";
const TCP = "tcp ";

/** Ingresses, with a part for each host and for each TCP port. */
export function ingressSource({ annotationPrefixes }: SourceOptions): Source {
  const byPart: ObjectIndex<Ingress> = {
    kind: Ingress,
    keysOf(ingress) {
      const port = annotatedKeys(ingress, annotationPrefixes).get(tcpServicePort.name)?.trim();
      return port ? [TCP + (Number(port) || port)] : hostsOf(ingress).map((host) => HOST + host);
    },
  };

  return {
    name: "ingress",
    parts: [byPart],

    build(part, view) {
      const members = servedAmong(view.find(byPart, part), view);
      if (members.length === 0) return {};
      if (part.startsWith(TCP)) return buildTcpPort(members, view);

      const host = part.slice(HOST.length);
      if (host === ANY_HOST || hostname.parse(host)) return buildHost(host, members, view);
      for (const { ingress } of members) {
        view.warn(
          ingress,
          "InvalidHost",
          `${JSON.stringify(host)} is not a host name; its rules are ignored`,
        );
      }
      return {};
    },
  };
}
