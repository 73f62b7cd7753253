import { isIP } from "node:net";
import { connect } from "node:tls";

const TIMEOUT_SECONDS = 10;

/** The DER certificates that a TLS server sends, in its order. Nothing is verified. */
export function presentedChain(host: string, port: number, serverName = host): Promise<Buffer[]> {
  return new Promise((resolve, reject) => {
    const servername = isIP(serverName) ? undefined : serverName;
    const socket = connect({
      host,
      port,
      servername,
      rejectUnauthorized: false,
      timeout: TIMEOUT_SECONDS * 1000,
    });
    socket.once("timeout", () => socket.destroy(new Error(`no handshake within ${TIMEOUT_SECONDS}s`)));
    socket.on("error", reject);
    socket.once("secureConnect", () => {
      const chain: Buffer[] = [];
      for (let each = socket.getPeerX509Certificate(); each; each = each.issuerCertificate)
        chain.push(each.raw);
      resolve(chain);
      socket.destroy();
    });
  });
}
