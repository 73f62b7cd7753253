import { authorityOf, servableKeyPair } from "../../inputs/certificates.js";
import { key, type Topic } from "../key.js";
import { secretOfKey } from "../references.js";
import { boolean, hostname, oneOf, secretName } from "../values.js";
import { backendTlsParameters } from "./handshake.js";

const protocol = key({
  name: "backend-protocol",
  scope: "backend",
  type: oneOf("h1", "h1-ssl", "h2", "h2-ssl", "http", "https", "grpc", "grpcs"),
  default: "h1",
  meaning: "What endpoints speak. `http`, `https`, `grpc` and `grpcs` are other names for the first four.",
});
const secureBackends = key({
  name: "secure-backends",
  scope: "backend",
  type: boolean,
  default: "false",
  meaning: "Speaks TLS to endpoints.",
});
const clientSecret = key({
  name: "secure-crt-secret",
  scope: "backend",
  type: secretName,
  guards: true,
  meaning: "A Secret with the certificate and key to show to endpoints.",
});
const caSecret = key({
  name: "secure-verify-ca-secret",
  scope: "backend",
  type: secretName,
  guards: true,
  meaning: "A Secret whose `ca.crt` verifies endpoints. Unless set, or if `false`, they are not verified.",
});
const serverName = key({
  name: "secure-sni",
  scope: "backend",
  type: hostname,
  meaning:
    "The server name to ask endpoints for: a name, `host` for the Host header, or `sni` for the client's.",
});
const verifyName = key({
  name: "secure-verify-hostname",
  scope: "backend",
  type: hostname,
  guards: true,
  meaning: "The name that endpoints' certificates must have, when no server name is asked for.",
});

export const backendProtocol: Topic = {
  title: "Protocol and TLS to backends",
  keys: [protocol, secureBackends, clientSecret, caSecret, serverName, verifyName],

  backend(backend, context) {
    const { settings } = context;
    const spoken = settings.get(protocol);
    if (backend.mode === "http" && /^(h2|grpc)/.test(spoken)) backend.protocol = "h2";
    if (!/(-ssl|s)$/.test(spoken) && !settings.get(secureBackends)) return;

    const name = settings.get(serverName);
    const verified = settings.get(caSecret) !== "false";
    backend.tls = {
      serverName: name === undefined || name === "host" || name === "sni" ? name : { fixed: name },
      authority: verified ? secretOfKey(caSecret, "ca", context, authorityOf) : undefined,
      verifyName: settings.get(verifyName),
      clientCertificate: secretOfKey(clientSecret, "crt", context, servableKeyPair),
      parameters: backendTlsParameters(context),
    };
  },
};
