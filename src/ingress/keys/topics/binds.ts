import { newListener } from "../../model/routing.js";
import { key, type Topic } from "../key.js";
import { boolean, matching, port } from "../values.js";

const address = matching(/^(\*|[\d.]+|\[?[\da-f:.]+\]?)$/i, "an IP address");

const httpPort = key({
  name: "http-port",
  scope: "global",
  type: port,
  default: "80",
  meaning: "The port for plain HTTP.",
});
const httpsPort = key({
  name: "https-port",
  scope: "global",
  type: port,
  default: "443",
  meaning: "The port for HTTPS.",
});
/** Where HTTP and HTTPS listeners listen. */
export const httpAddress = key({
  name: "bind-ip-addr-http",
  scope: "frontend",
  type: address,
  meaning: "The address for HTTP and HTTPS. Every IPv4 address unless set.",
});
/** Where TCP listeners listen. */
export const tcpAddress = key({
  name: "bind-ip-addr-tcp",
  scope: "global",
  type: address,
  meaning: "The address for TCP services. Every IPv4 address unless set.",
});
const useProxyProtocol = key({
  name: "use-proxy-protocol",
  scope: "frontend",
  type: boolean,
  default: "false",
  meaning: "HTTP and HTTPS connections must begin with a PROXY protocol header.",
});

export const binds: Topic = {
  title: "Ports and addresses",
  keys: [httpPort, httpsPort, httpAddress, tcpAddress, useProxyProtocol],

  proxy(proxy, { settings }) {
    const host = settings.get(httpAddress) ?? "";
    proxy.listeners.push(
      newListener("http", host, settings.get(httpPort), proxy.owner),
      newListener("https", host, settings.get(httpsPort), proxy.owner),
    );
  },

  listener(listener, { settings }) {
    if (listener.protocol === "http" || listener.protocol === "https") {
      listener.acceptsProxyProtocol = settings.get(useProxyProtocol);
    }
  },
};
