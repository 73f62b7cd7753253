import { PkiError, readPem, writePem } from "../../../pki/index.js";
import type { Contents } from "../../inputs/source.js";
import type { TlsParameters } from "../../model/material.js";
import { type Context, type Key, key, type Topic } from "../key.js";
import { secretOfKey } from "../references.js";
import { matching, secretName, wholeNumber, words } from "../values.js";

const CIPHERS = ["ECDSA", "RSA"]
  .flatMap((signer) =>
    ["AES128-GCM-SHA256", "AES256-GCM-SHA384", "CHACHA20-POLY1305"].map(
      (cipher) => `ECDHE-${signer}-${cipher}`,
    ),
  )
  .concat("DHE-RSA-AES128-GCM-SHA256", "DHE-RSA-AES256-GCM-SHA384")
  .join(":");
const SUITES = "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
const OPTIONS = "no-sslv3 no-tlsv10 no-tlsv11 no-tls-tickets";

const cipherList = matching(/^[\w!+@=:,.-]+$/, "names of ciphers with colons between them");
const options = words(
  /(?:no|force)-(?:sslv3|tlsv1[0-3])|no-tls-tickets|no-ssl-reuse|prefer-client-ciphers|ssl-m(?:in|ax)-ver (?:SSLv3|TLSv1\.[0-3])/,
  "options such as no-tlsv12 or ssl-min-ver TLSv1.3",
);
const hostOptions = words(
  /allow-0rtt|no-ca-names|ssl-m(?:in|ax)-ver (?:SSLv3|TLSv1\.[0-3])|(?:alpn|npn|curves|ecdhe|ciphers|ciphersuites) [\w!+@=:,./-]+/,
  "options of a crt-list that name no file, such as ssl-min-ver TLSv1.3",
);

const keys = {
  alpn: key({
    name: "tls-alpn",
    scope: "host",
    type: matching(/^[\w./-]+(,[\w./-]+)*$/, "protocol names with commas between them"),
    default: "h2,http/1.1",
    meaning: "The protocols offered in the TLS handshake.",
  }),
  ciphers: key({
    name: "ssl-ciphers",
    scope: "host",
    type: cipherList,
    default: CIPHERS,
    meaning: "The ciphers for clients, up to TLS 1.2.",
  }),
  suites: key({
    name: "ssl-cipher-suites",
    scope: "host",
    type: cipherList,
    default: SUITES,
    meaning: "The ciphers for clients in TLS 1.3.",
  }),
  options: key({
    name: "ssl-options",
    scope: "global",
    type: options,
    default: OPTIONS,
    meaning: "Versions and options of TLS for clients.",
  }),
  hostOptions: key({
    name: "ssl-options-host",
    scope: "host",
    type: hostOptions,
    meaning: "Options for one host: `ssl-min-ver`, `ssl-max-ver`, `curves` and others that name no file.",
  }),
  backendCiphers: key({
    name: "ssl-ciphers-backend",
    scope: "backend",
    type: cipherList,
    default: CIPHERS,
    meaning: "The ciphers for endpoints, up to TLS 1.2.",
  }),
  backendSuites: key({
    name: "ssl-cipher-suites-backend",
    scope: "backend",
    type: cipherList,
    default: SUITES,
    meaning: "The ciphers for endpoints in TLS 1.3.",
  }),
  backendOptions: key({
    name: "ssl-options-backend",
    scope: "backend",
    type: options,
    default: OPTIONS,
    meaning: "Versions and options of TLS for endpoints.",
  }),
  dhParameters: key({
    name: "ssl-dh-param",
    scope: "global",
    type: secretName,
    meaning: "A Secret whose `dhparam.pem` holds the group for DHE ciphers.",
  }),
  dhSize: key({
    name: "ssl-dh-default-max-size",
    scope: "global",
    type: wholeNumber(1024, 16384),
    default: "2048",
    meaning: "Without one, the most bits of the group that HAProxy picks.",
  }),
};

function dhParametersOf({ data }: Contents): string {
  const block = readPem(data.get("dhparam.pem") ?? data.get("content") ?? "").find(
    ({ label }) => label === "DH PARAMETERS",
  );
  if (!block) throw new PkiError("its dhparam.pem holds no DH PARAMETERS");
  return writePem(block.label, block.der);
}

/** The versions and ciphers to speak to endpoints with. */
export function backendTlsParameters({ settings }: Context): TlsParameters {
  return {
    ciphers: settings.get(keys.backendCiphers),
    cipherSuites: settings.get(keys.backendSuites),
    snippet: settings.get(keys.backendOptions),
  };
}

export const handshake: Topic = {
  title: "Versions and ciphers of TLS",
  keys: Object.values(keys),

  proxy(proxy, context) {
    const { settings } = context;
    proxy.tls = {
      ciphers: settings.get(keys.ciphers),
      cipherSuites: settings.get(keys.suites),
      snippet: settings.get(keys.options),
    };
    proxy.dhBits = settings.get(keys.dhSize);
    proxy.dhParameters = secretOfKey(keys.dhParameters, "crt", context, dhParametersOf);
  },

  listener(listener, { settings }) {
    if (listener.protocol === "https") listener.alpn = settings.get(keys.alpn);
  },

  served({ tlsHosts }, _host, { settings }) {
    const own = (override: Key<string>): string | undefined =>
      settings.isLocal(override) ? settings.get(override) : undefined;
    for (const tls of tlsHosts) {
      tls.parameters = {
        alpn: own(keys.alpn),
        ciphers: own(keys.ciphers),
        cipherSuites: own(keys.suites),
        snippet: settings.get(keys.hostOptions),
      };
    }
  },
};
