import { randomInt } from "node:crypto";
import packet from "dns-packet";
import type { Dns01Solver } from "../../../../api/acme/dns01.js";
import { messageOf } from "../../../../runtime/log.js";
import { exchange } from "../../dns/exchange.js";
import { type HostAndPort, nameserverText, parseHostAndPort } from "../../dns/nameserver.js";
import { responseCode } from "../../dns/resolver.js";
import { signatureFault, signMessage, type TsigKey, tsigAlgorithms } from "../../dns/tsig.js";
import {
  type OpenProvider,
  type ProviderContext,
  ProviderSetupError,
  RECORD_TTL,
  type TxtRecord,
} from "../provider.js";

type Config = NonNullable<Dns01Solver["rfc2136"]>;

const OPCODE_UPDATE = 5 << 11;
const CLASS_NONE = 254;

/** Dynamic updates (RFC 2136), signed with TSIG if the solver has a key. */
export const openRfc2136: OpenProvider<Config> = async (config, context) => {
  const server = serverOf(config);
  const key = await keyOf(config, context);

  async function update(action: "add" | "remove", record: TxtRecord): Promise<void> {
    const zone = await record.zone();
    const message = updateMessage(action, zone, record);
    const signature = key && signMessage(message, key, context.clock.now());
    const answer = await exchange(
      server,
      signature?.signed ?? message,
      config.protocol ?? "UDP",
      context.signal,
    );

    const code = responseCode(answer);
    const fault = key && signature && signatureFault(answer, key, signature.mac);
    if (code === "NOERROR" && !fault) return;
    const why = [code === "NOERROR" ? undefined : code, fault].filter(Boolean).join(", ");
    throw new Error(
      `${nameserverText(server)} did not ${action} TXT ${record.name} in the zone ${zone}: ${why}`,
    );
  }

  return { add: (record) => update("add", record), remove: (record) => update("remove", record) };
};

/** RFC 2136 §2.5.1 adds one record to a set, and §2.5.4 deletes one from it. */
function updateMessage(action: "add" | "remove", zone: string, { name, value }: TxtRecord): Buffer {
  const message = packet.encode({
    id: randomInt(0x10000),
    flags: OPCODE_UPDATE,
    questions: [{ name: zone, type: "SOA" }],
    authorities: [{ name, type: "TXT", ttl: action === "add" ? RECORD_TTL : 0, data: value }],
  });
  // dns-packet cannot write the class NONE. After the class come a TTL, two lengths and the value.
  if (action === "remove") message.writeUInt16BE(CLASS_NONE, message.length - Buffer.byteLength(value) - 9);
  return message;
}

function serverOf({ nameserver }: Config): HostAndPort {
  try {
    return parseHostAndPort(nameserver);
  } catch (error) {
    throw new ProviderSetupError(`rfc2136.nameserver: ${messageOf(error)}`);
  }
}

async function keyOf(config: Config, context: ProviderContext): Promise<TsigKey | undefined> {
  const { tsigKeyName, tsigAlgorithm, tsigSecretSecretRef } = config;
  if (!tsigKeyName && !tsigSecretSecretRef?.name) return undefined;
  if (!tsigKeyName || !tsigSecretSecretRef?.name) {
    throw new ProviderSetupError("rfc2136 needs both tsigKeyName and tsigSecretSecretRef, or neither");
  }

  const hash = (tsigAlgorithm || "HMACMD5").toLowerCase().replace(/^hmac-?/, "");
  if (!Object.hasOwn(tsigAlgorithms, hash)) {
    const known = Object.keys(tsigAlgorithms).map((name) => `HMAC${name.toUpperCase()}`);
    throw new ProviderSetupError(
      `rfc2136.tsigAlgorithm is "${tsigAlgorithm}"; use one of ${known.join(", ")}`,
    );
  }

  const secret = await context.secret(tsigSecretSecretRef);
  if (!/^[A-Za-z0-9+/\s]+=*$/.test(secret)) {
    throw new ProviderSetupError(
      `The Secret ${tsigSecretSecretRef.name} must hold only the TSIG secret, in base64 as the key file has it`,
    );
  }
  return { name: tsigKeyName, hash: hash as TsigKey["hash"], secret: Buffer.from(secret, "base64") };
}
