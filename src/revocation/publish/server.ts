import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { crlOfRecord, crlRecordName, readCrlRecord } from "../../authority/revocation/crl-record.js";
import type { FollowedRevocations } from "../../authority/revocation/index.js";
import { caIdInPath, OCSP_PATH } from "../../authority/revocation/urls.js";
import { ocspRefusal } from "../../pki/ocsp.js";
import type { Logger } from "../../runtime/log.js";
import { SECOND } from "../../time/clock.js";
import type { OcspResponder } from "./responder.js";

/** A request for twenty certificates takes under 4 kB. A signed one brings certificates too. */
const LARGEST_REQUEST = 16 * 1024;

/** How long a proxy may keep an answer, in seconds. A revocation takes this much longer to pass through it. */
const PROXY_CACHE_TIME = 60;

const TIMEOUTS = {
  headersTimeout: 10 * SECOND,
  requestTimeout: 10 * SECOND,
  connectionsCheckingInterval: 5 * SECOND,
};
const IDLE_TIMEOUT = 60 * SECOND;

/** Anybody may connect, and the operator needs file descriptors for its other work. */
const MOST_CONNECTIONS = 4096;

/** What the server serves. */
export interface ServerDependencies {
  readonly stored: FollowedRevocations;
  readonly responder: OcspResponder;
  readonly log: Logger;
  /** The path of `--revocation-url`. A proxy in front may pass it on or take it off. */
  readonly basePath: string;
}

/** A server of CRLs and OCSP answers. */
export function createRevocationServer(dependencies: ServerDependencies): Server {
  const server = createServer(TIMEOUTS, (request, response) => {
    route(dependencies, request, response).catch((error: unknown) => {
      if (request.complete)
        dependencies.log.error({ err: error }, "cannot answer a request for revocation data");
      response.destroy();
    });
  });
  server.maxConnections = MOST_CONNECTIONS;
  return server.setTimeout(IDLE_TIMEOUT);
}

function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { "content-type": "text/plain" }).end(`${message}\n`);
}

async function route(dependencies: ServerDependencies, request: IncomingMessage, response: ServerResponse) {
  const { stored, responder, basePath } = dependencies;
  const [whole = ""] = (request.url ?? "").split("?", 1);
  const path = whole.startsWith(`${basePath}/`) ? whole.slice(basePath.length) : whole;
  await stored.cache.loaded();

  if (request.method === "POST") {
    const body = await readBody(request);
    if (!body) return refuse(response.setHeader("connection", "close"), 413, "the request is too large");
    return await serveOcsp(responder, body, response);
  }
  if (request.method !== "GET" && request.method !== "HEAD") {
    return refuse(response.setHeader("allow", "GET, HEAD, POST"), 405, "use GET or POST");
  }

  const caId = caIdInPath(path);
  if (caId) return serveCrl(stored, caId, request, response);
  const encoded = requestInPath(path);
  if (encoded) return await serveOcsp(responder, encoded, response);
  refuse(response, 404, `CRLs are at /crl/ID.crl, and the OCSP responder is at ${OCSP_PATH}`);
}

function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > LARGEST_REQUEST) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
  });
}

/**
 * RFC 6960, A.1: the request in base64, after the responder's address. Clients differ in what they escape,
 * and in how many slashes they put before it. An issuer may name the server's root as the address.
 */
function requestInPath(path: string): Buffer | undefined {
  const isBelow = path.startsWith(`${OCSP_PATH}/`);
  const text = path.slice(isBelow ? OCSP_PATH.length : 0).replace(/^\/+/, "");
  // A DER SEQUENCE in base64 starts with this letter.
  if (!isBelow && !text.startsWith("M")) return undefined;
  const unescaped = text.replace(/%([0-9a-f]{2})/gi, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return Buffer.from(unescaped, "base64");
}

async function serveOcsp(responder: OcspResponder, request: Buffer, response: ServerResponse): Promise<void> {
  const result = await responder.respond(request);
  const body = result.answer ? result.answer.response : ocspRefusal(result.kind).toString("latin1");
  const mayBeKept = result.kind === "good" || result.kind === "revoked";
  response.writeHead(200, {
    "content-type": "application/ocsp-response",
    "content-length": body.length,
    "cache-control": mayBeKept
      ? `public, no-transform, must-revalidate, max-age=${PROXY_CACHE_TIME}`
      : "no-store",
  });
  response.end(body, "latin1");
}

function serveCrl(
  stored: FollowedRevocations,
  caId: string,
  request: IncomingMessage,
  response: ServerResponse,
): void {
  const record = readCrlRecord(stored.cache.get({ namespace: stored.namespace, name: crlRecordName(caId) }));
  const crl = record && crlOfRecord(record, stored.revocations);
  const etag = `"${record?.number}"`;

  if (!record) {
    refuse(response, 404, "no CA with this ID has a CRL");
  } else if (!crl) {
    refuse(response, 503, "stored revocations are missing; see the issuer's CRLPublished condition");
  } else if (request.headers["if-none-match"] === etag) {
    response.writeHead(304, { etag }).end();
  } else {
    const headers = { "content-type": "application/pkix-crl", "content-length": crl.length, etag };
    response.writeHead(200, { ...headers, "cache-control": "no-cache" }).end(crl);
  }
}
