import { createHash, createPublicKey } from "node:crypto";
import { derNull, encode, octetString, oid, sequence, Tag } from "../../../pki/der.js";
import type { KeySpec } from "../../../pki/index.js";
import { curveOid } from "../../../pki/public-key.js";
import { MINUTE, SECOND } from "../../../time/clock.js";
import { type DeviceDriver, DeviceError, type Digest, LoginRefused } from "../device-driver.js";
import type { Pkcs11Access } from "../device-key.js";
import type { GenerateJob, SignJob } from "./jobs.js";
import { ModuleProcess } from "./module-process.js";

const TIME_TO_SIGN = 15 * SECOND;
const TIME_TO_GENERATE = 5 * MINUTE;

const HASH_IDS = {
  sha256: "2.16.840.1.101.3.4.2.1",
  sha384: "2.16.840.1.101.3.4.2.2",
  sha512: "2.16.840.1.101.3.4.2.3",
};

/** RFC 8017, 9.2. The token adds the padding. */
function digestInfo({ hash, bytes }: Digest): Buffer {
  return sequence(sequence(oid(HASH_IDS[hash]), derNull), octetString(bytes));
}

function unsignedInteger(bytes: Buffer): Buffer {
  const digits = bytes.subarray(bytes.findIndex((byte) => byte !== 0));
  return encode(Tag.integer, (digits[0] ?? 0) < 0x80 ? digits : [Buffer.alloc(1), digits]);
}

/** A token gives `r` and `s` side by side, and X.509 wants a sequence of two integers. */
export function ecdsaSignature(raw: Buffer): Buffer {
  return sequence(
    unsignedInteger(raw.subarray(0, raw.length / 2)),
    unsignedInteger(raw.subarray(raw.length / 2)),
  );
}

function publicKeyOf({ algorithm, size }: KeySpec, first: Buffer, second: Buffer): Buffer {
  const text = (bytes: Buffer): string => bytes.toString("base64url");
  const length = Math.ceil(size / 8);
  // The standard wraps a point in an OCTET STRING, which some tokens leave out. Either way it ends with x and y.
  const point = second.subarray(-2 * length);
  const key =
    algorithm === "RSA"
      ? { kty: "RSA", n: text(first), e: text(second) }
      : { kty: "EC", crv: `P-${size}`, x: text(point.subarray(0, length)), y: text(point.subarray(length)) };
  return createPublicKey({ key, format: "jwk" }).export({ type: "spki", format: "der" });
}

/** The driver of the tokens that the module at this path reaches. */
export function pkcs11Driver(module: string): DeviceDriver<Pkcs11Access> {
  const signing = new ModuleProcess(module, TIME_TO_SIGN);
  // An RSA key can take a token minutes, and no signature waits for that.
  const generating = new ModuleProcess(module, TIME_TO_GENERATE);
  const knownLogins = new Set<string>();

  async function run(
    process: ModuleProcess,
    { uri, pin }: Pkcs11Access,
    job: SignJob | GenerateJob,
  ): Promise<Buffer[]> {
    const login = createHash("sha256")
      .update(JSON.stringify([uri.token, pin]))
      .digest("hex");
    const answer = await process.run({ ...job, token: uri.token, pin, isKnownPin: knownLogins.has(login) });
    if ("results" in answer) {
      knownLogins.add(login);
      return answer.results.map((result) => Buffer.from(result));
    }
    if (answer.fault !== "pin") throw new DeviceError(answer.message);
    knownLogins.delete(login);
    throw new LoginRefused(`the token refuses key.pin: ${answer.message}`);
  }

  return {
    async sign(access, { spec }, digest) {
      const algorithm = spec.algorithm === "RSA" ? "RSA" : "ECDSA";
      const data = algorithm === "RSA" ? digestInfo(digest) : digest.bytes;
      const { object: label, id } = access.uri;
      const signature = Buffer.concat(
        await run(signing, access, { kind: "sign", label, id, algorithm, data }),
      );
      return algorithm === "RSA" ? signature : ecdsaSignature(signature);
    },

    async generate(access, name, spec) {
      const key =
        spec.algorithm === "RSA" ? { modulusBits: spec.size } : { ecParams: oid(curveOid(spec.size)) };
      // Other programs pair the two halves of a key by their ID.
      const id = createHash("sha256").update(name).digest().subarray(0, 20);
      try {
        const [first, second] = await run(generating, access, {
          kind: "generate",
          label: Buffer.from(name),
          id,
          key,
        });
        if (!first || !second) throw new DeviceError("the token gave no public key");
        return publicKeyOf(spec, first, second);
      } finally {
        void generating.release();
      }
    },
  };
}
