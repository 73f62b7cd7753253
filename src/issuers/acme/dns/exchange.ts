import { createSocket } from "node:dgram";
import { lookup } from "node:dns/promises";
import { on, once } from "node:events";
import { connect } from "node:net";
import { SECOND } from "../../../time/clock.js";
import { type HostAndPort, type Nameserver, nameserverText } from "./nameserver.js";

const HEADER_LENGTH = 12;
const TRUNCATED = 0x0200;
const UDP_TIMEOUTS = [1 * SECOND, 3 * SECOND];
const STREAM_TIMEOUT = 10 * SECOND;

/** Sends one DNS message and resolves to the answer. UDP is tried twice, and gives way to TCP if cut short. */
export async function exchange(
  server: Nameserver,
  message: Buffer,
  protocol: "UDP" | "TCP",
  signal: AbortSignal,
): Promise<Buffer> {
  const viaTcp = (to: HostAndPort) => within(STREAM_TIMEOUT, signal, (limit) => overTcp(to, message, limit));
  try {
    if (server instanceof URL) {
      const { overHttps } = await import("./over-https.js");
      return await within(STREAM_TIMEOUT, signal, (limit) => overHttps(server, message, limit));
    }
    if (protocol === "TCP") return await viaTcp(server);

    const answer = await overUdpWithRetry(server, message, signal);
    return answer.readUInt16BE(2) & TRUNCATED ? await viaTcp(server) : answer;
  } catch (cause) {
    const { name, code, message: text } = cause as NodeJS.ErrnoException;
    const why = name === "AbortError" ? "timed out" : (code ?? text);
    throw new Error(`No answer from the nameserver ${nameserverText(server)} (${why})`, { cause });
  }
}

async function within<T>(
  milliseconds: number,
  signal: AbortSignal,
  task: (limit: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const limit = new AbortController();
  const abort = (): void => limit.abort();
  const timer = setTimeout(abort, milliseconds);
  signal.addEventListener("abort", abort);
  try {
    return await task(limit.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}

async function overUdpWithRetry(server: HostAndPort, message: Buffer, signal: AbortSignal): Promise<Buffer> {
  let failure: unknown;
  for (const timeout of UDP_TIMEOUTS) {
    try {
      return await within(timeout, signal, (limit) => overUdp(server, message, limit));
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

async function overUdp({ host, port }: HostAndPort, message: Buffer, signal: AbortSignal): Promise<Buffer> {
  const { address, family } = await lookup(host);
  const socket = createSocket(family === 6 ? "udp6" : "udp4");
  try {
    socket.connect(port, address);
    await once(socket, "connect", { signal });
    socket.send(message);
    for await (const [answer] of on(socket, "message", { signal })) {
      if (answers(answer, message)) return answer;
    }
    throw new Error("the socket closed");
  } finally {
    socket.close();
  }
}

/** RFC 1035 §4.2.2: each message follows its length. */
async function overTcp({ host, port }: HostAndPort, message: Buffer, signal: AbortSignal): Promise<Buffer> {
  const socket = connect({ host, port, signal });
  socket.write(Buffer.concat([Buffer.of(message.length >> 8, message.length), message]));

  let received = Buffer.alloc(0);
  for await (const chunk of socket) {
    received = Buffer.concat([received, chunk]);
    if (received.length < 2 || received.length < 2 + received.readUInt16BE()) continue;
    const answer = received.subarray(2, 2 + received.readUInt16BE());
    if (answers(answer, message)) return answer;
    break;
  }
  throw new Error("the connection ended");
}

function answers(answer: Buffer, message: Buffer): boolean {
  return answer.length >= HEADER_LENGTH && answer.readUInt16BE() === message.readUInt16BE();
}
