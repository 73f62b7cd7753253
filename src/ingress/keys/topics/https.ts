import { CHALLENGE_PATH } from "../../model/routing.js";
import { key, type Topic } from "../key.js";
import { boolean, matching, oneOf } from "../values.js";

/** A condition for every rule that redirects: ACME challenges must be answered where they are asked. */
export const NOT_A_CHALLENGE = `!{ path_beg ${CHALLENGE_PATH} }`;

const sslRedirect = key({
  name: "ssl-redirect",
  scope: "path",
  type: boolean,
  default: "true",
  meaning: "Redirects plain HTTP to HTTPS, on hosts that are listed under `tls`.",
});
const sslRedirectCode = key({
  name: "ssl-redirect-code",
  scope: "global",
  type: oneOf("301", "302", "303", "307", "308"),
  default: "302",
  meaning: "The status of that redirect.",
});
const tlsAlpn = key({
  name: "tls-alpn",
  scope: "host",
  type: matching(/^[\w./-]+(,[\w./-]+)*$/, "protocol names with commas between them"),
  default: "h2,http/1.1",
  meaning: "The protocols offered in the TLS handshake.",
});

export const https: Topic = {
  title: "HTTPS",
  keys: [sslRedirect, sslRedirectCode, tlsAlpn],

  listener(listener, { settings }) {
    if (listener.protocol === "https") listener.bindOptions.push("alpn", settings.get(tlsAlpn));
  },

  host({ tls }, { settings }) {
    if (settings.origin(tlsAlpn)) tls?.options.push("alpn", settings.get(tlsAlpn));
  },

  route(_route, backend, host, { settings }) {
    if (!host.listedForTls || !settings.get(sslRedirect)) return;
    backend.lines.redirect.push(
      `http-request redirect scheme https code ${settings.get(sslRedirectCode)} if !{ ssl_fc } ${NOT_A_CHALLENGE}`,
    );
  },
};
