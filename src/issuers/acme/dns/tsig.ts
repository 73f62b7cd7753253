import { createHmac, timingSafeEqual } from "node:crypto";
import packet from "dns-packet";
import { canonicalName } from "./nameserver.js";

/** The hashes that may sign, and their names on the wire (RFC 8945 §6). */
export const tsigAlgorithms = {
  md5: "hmac-md5.sig-alg.reg.int",
  sha1: "hmac-sha1",
  sha224: "hmac-sha224",
  sha256: "hmac-sha256",
  sha384: "hmac-sha384",
  sha512: "hmac-sha512",
} as const;

/** A secret shared with a nameserver. */
export interface TsigKey {
  readonly name: string;
  readonly hash: keyof typeof tsigAlgorithms;
  readonly secret: Buffer;
}

const TSIG = 250;
const CLASS_ANY = 255;
const FUDGE_SECONDS = 300;
const ADDITIONAL_COUNT = 10;

/** RFC 8945 §5.2, by error code. */
const refusals: Readonly<Record<number, string>> = {
  16: "BADSIG: the TSIG secret is wrong",
  17: "BADKEY: it knows no TSIG key of that name and algorithm",
  18: "BADTIME: its clock and ours are more than five minutes apart",
};

/** Appends a signature to a message (RFC 8945 §4). The MAC is needed to check the answer. */
export function signMessage(message: Buffer, key: TsigKey, now: Date): { signed: Buffer; mac: Buffer } {
  const timers = Buffer.concat([integer(Math.floor(now.getTime() / 1000), 6), integer(FUDGE_SECONDS)]);
  const noError = Buffer.alloc(4);
  const mac = macOf(key, [message], timers, noError);

  const originalId = message.subarray(0, 2);
  const data = Buffer.concat([wireName(tsigAlgorithms[key.hash]), timers, sized(mac), originalId, noError]);
  const record = [wireName(key.name), integer(TSIG), integer(CLASS_ANY), integer(0, 4), sized(data)];
  const signed = Buffer.concat([message, ...record]);
  signed.writeUInt16BE(message.readUInt16BE(ADDITIONAL_COUNT) + 1, ADDITIONAL_COUNT);
  return { signed, mac };
}

/** What is wrong with the signature of an answer, or what the server found wrong with ours. */
export function signatureFault(answer: Buffer, key: TsigKey, requestMac: Buffer): string | undefined {
  try {
    return faultIn(answer, key, requestMac);
  } catch {
    return "its answer is damaged or cut short";
  }
}

function faultIn(answer: Buffer, key: TsigKey, requestMac: Buffer): string | undefined {
  const last = packet.decode(answer).additionals?.at(-1);
  if (String(last?.type) !== "TSIG") return "its answer is not signed";
  const { data } = last as { data: Buffer };

  const timersStart = data.indexOf(0) + 1;
  const macStart = timersStart + 10;
  const mac = data.subarray(macStart, macStart + data.readUInt16BE(macStart - 2));
  const errorAndOther = data.subarray(macStart + mac.length + 2);
  const error = errorAndOther.readUInt16BE();
  if (error !== 0) return refusals[error] ?? `TSIG error ${error}`;

  // The MAC covers the answer as it was before the signature's record was added.
  const unsigned = Buffer.from(answer);
  unsigned.writeUInt16BE(answer.readUInt16BE(ADDITIONAL_COUNT) - 1, ADDITIONAL_COUNT);
  packet.decode(unsigned);
  const covered = [sized(requestMac), unsigned.subarray(0, packet.decode.bytes)];

  const expected = macOf(key, covered, data.subarray(timersStart, timersStart + 8), errorAndOther);
  const matches = mac.length === expected.length && timingSafeEqual(mac, expected);
  return matches ? undefined : "its answer has a wrong signature";
}

/** RFC 8945 §4.3.3. */
function macOf(key: TsigKey, covered: Buffer[], timers: Buffer, errorAndOther: Buffer): Buffer {
  const variables = [
    wireName(key.name),
    integer(CLASS_ANY),
    integer(0, 4),
    wireName(tsigAlgorithms[key.hash]),
  ];
  return createHmac(key.hash, key.secret)
    .update(Buffer.concat([...covered, ...variables, timers, errorAndOther]))
    .digest();
}

function wireName(name: string): Buffer {
  const labels = canonicalName(name).split(".");
  return Buffer.concat([...labels, ""].flatMap((label) => [integer(label.length, 1), Buffer.from(label)]));
}

function sized(bytes: Buffer): Buffer {
  return Buffer.concat([integer(bytes.length), bytes]);
}

function integer(value: number, length = 2): Buffer {
  const bytes = Buffer.alloc(length);
  bytes.writeUIntBE(value, 0, length);
  return bytes;
}
