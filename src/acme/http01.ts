import { createServer, type IncomingMessage, type Server } from "node:http";

/** Where the CA looks for a token's answer (RFC 8555 §8.3). */
export const CHALLENGE_PATH = "/.well-known/acme-challenge/";

/** A server that answers with the text that `find` gives: 404 if it gives none, and 503 if it fails. */
export function createTokenServer(find: (request: IncomingMessage) => Promise<string | undefined>): Server {
  return createServer(async (request, response) => {
    const [status, body] = await find(request).then(
      (answer): [number, string] => (answer ? [200, answer] : [404, "not found\n"]),
      (): [number, string] => [503, "cannot read the tokens\n"],
    );
    response.writeHead(status, { "content-type": "text/plain", "cache-control": "no-store" }).end(body);
  });
}
