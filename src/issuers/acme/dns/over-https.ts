import { request } from "undici";
import { Outbound } from "../../../network/outbound.js";

const MEDIA_TYPE = "application/dns-message";
const LARGEST_MESSAGE = 65_535;

const dispatcher = new Outbound({ maxResponseSize: LARGEST_MESSAGE });

/** Sends one DNS message over HTTPS (RFC 8484), and resolves to the answer. */
export async function overHttps(url: URL, message: Buffer, signal: AbortSignal): Promise<Buffer> {
  const headers = { "content-type": MEDIA_TYPE, accept: MEDIA_TYPE };
  const response = await request(url, { method: "POST", headers, body: message, dispatcher, signal });
  const answer = Buffer.from(await response.body.arrayBuffer());
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}`);
  return answer;
}
