import { key, type Topic } from "../key.js";
import { boolean, port } from "../values.js";

/** The port that makes an Ingress a TCP service. */
export const tcpServicePort = key({
  name: "tcp-service-port",
  scope: "tcp",
  type: port,
  meaning:
    "Serves the Ingress as TCP on this port, with its hosts as TLS server names. Only as an annotation.",
});
const proxyProtocol = key({
  name: "tcp-service-proxy-protocol",
  scope: "tcp",
  type: boolean,
  default: "false",
  meaning: "Connections to that port must begin with a PROXY protocol header.",
});

export const tcpServices: Topic = {
  title: "TCP services",
  keys: [tcpServicePort, proxyProtocol],

  listener(listener, { settings }) {
    if (listener.protocol === "tcp" || listener.protocol === "tls") {
      listener.acceptsProxyProtocol = settings.get(proxyProtocol);
    }
  },
};
