import { createServer } from "node:tls";
import { freeAddress, listen } from "../harness/index.js";

export { caIssuer, certificate, issuer, secret, tenant, tlsSecret } from "../certificates/objects.js";

/** The metadata that names Service ports as places. */
export const servedBy = (ports) => ({ annotations: { "certloom.dev/served-by": ports } });

/** The key pair in a Secret's texts, as a server takes it. */
export const pairIn = (texts) => ({ cert: texts["tls.crt"], key: texts["tls.key"] });

/** A TLS server that keeps its certificate until it is told to load another, and notes what clients send. */
export async function startTlsServer(options, { host = freeAddress(), port = undefined } = {}) {
  const seen = { names: [], bytes: 0 };
  const server = createServer(options, (socket) => {
    seen.names.push(socket.servername);
    socket
      .on("error", () => {})
      .on("data", (data) => {
        seen.bytes += data.length;
      });
  });
  return {
    host,
    port: await listen(server, host, port),
    seen,
    load: (pair) => server.setSecureContext(pair),
  };
}
