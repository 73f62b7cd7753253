import type { STSClientConfig } from "@aws-sdk/client-sts";
import { request } from "undici";
import { Outbound } from "../../network/outbound.js";
import { SECOND } from "../../time/clock.js";

const TIMEOUT = 30 * SECOND;

const dispatcher = new Outbound({ headersTimeout: TIMEOUT, bodyTimeout: TIMEOUT });

/** A request as AWS's SDK hands it over, already signed. */
interface SignedRequest {
  readonly method: string;
  readonly protocol: string;
  readonly hostname: string;
  readonly port?: number;
  readonly path: string;
  readonly query?: Record<string, string>;
  readonly headers: Record<string, string>;
  readonly body?: string | Uint8Array;
}

/** Sends the SDK's requests. Its own handler has no time limits, and reads neither `HTTPS_PROXY` nor `SSL_CERT_FILE`. */
export const requestHandler: STSClientConfig["requestHandler"] = {
  async handle(signed: SignedRequest, { abortSignal: signal }: { abortSignal?: AbortSignal } = {}) {
    const { method, protocol, hostname, port, path, query, headers, body } = signed;
    const url = `${protocol}//${hostname}${port ? `:${port}` : ""}${path}`;
    return { response: await request(url, { method, query, headers, body, dispatcher, signal }) };
  },
};
