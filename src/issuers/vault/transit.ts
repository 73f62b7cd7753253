import { createHash, createPublicKey } from "node:crypto";
import * as z from "zod";
import { type DeviceDriver, DeviceError, LoginRefused } from "../../authority/keys/device-driver.js";
import type { TransitAccess } from "../../authority/keys/device-key.js";
import type { Runtime } from "../../runtime/runtime.js";
import { HOUR, MINUTE, SECOND } from "../../time/clock.js";
import { VaultError } from "./client.js";
import type { VaultLogin } from "./credentials.js";
import { VaultSession, WRONG_SECRET_ID } from "./session.js";

const TIME_TO_SIGN = 15 * SECOND;
const TIME_TO_GENERATE = MINUTE;

/** An issuer checks its key every minute, so a login that lies unused for this long has lost its Secret. */
const KEEP_UNUSED_FOR = HOUR;

const keyAnswer = z.object({
  data: z.object({
    exportable: z.boolean(),
    keys: z.record(z.string(), z.union([z.object({ public_key: z.string() }), z.number()])),
  }),
});
const signAnswer = z.object({ data: z.object({ signature: z.string().regex(/^vault:v\d+:/) }) });

/** One login to one transit engine. */
interface Connection {
  readonly session: VaultSession;
  /** Which version of a key has a public half, by the key's name and that half. */
  readonly versions: Map<string, number>;
  usedAt: number;
}

/** The SubjectPublicKeyInfo of each version of a key. Only those of RSA and ECDSA keys are PEM. */
function publicKeysIn({ data }: z.infer<typeof keyAnswer>): [version: number, spki: Buffer][] {
  return Object.entries(data.keys).flatMap(([version, key]): [number, Buffer][] => {
    if (typeof key === "number" || !key.public_key.startsWith("-----")) return [];
    return [[Number(version), createPublicKey(key.public_key).export({ type: "spki", format: "der" })]];
  });
}

function loginOf({ uri, login }: TransitAccess): VaultLogin {
  if ("token" in login) return { method: "token", token: login.token };
  const body = { role_id: login.roleId, secret_id: login.secretId };
  return { method: "post", mount: `v1/auth/${uri.approle ?? "approle"}`, body };
}

/** The driver of CA keys in Vault's transit engine. */
export function transitDriver({
  clock,
  store,
}: Pick<Runtime, "clock" | "store">): DeviceDriver<TransitAccess> {
  const connections = new Map<string, Connection>();

  function connect(access: TransitAccess): Connection {
    const { uri, ca } = access;
    const now = clock.now().getTime();
    const id = createHash("sha256")
      .update(JSON.stringify({ ...access, uri: { ...uri, key: "" } }))
      .digest("hex");
    for (const [other, { usedAt }] of connections)
      if (now - usedAt > KEEP_UNUSED_FOR) connections.delete(other);

    const vault = { server: uri.server, namespace: uri.namespace, path: uri.mount, auth: {} };
    const connection = connections.get(id) ?? {
      session: new VaultSession({ name: "" }, vault, { tls: { ca }, login: loginOf(access) }),
      versions: new Map(),
      usedAt: now,
    };
    connection.usedAt = now;
    connections.set(id, connection);
    return connection;
  }

  /** Calls the engine. Without a body, it reads. */
  async function call<T>(
    access: TransitAccess,
    path: string,
    schema: z.ZodType<T>,
    body?: object,
    timeout = TIME_TO_SIGN,
  ): Promise<T> {
    const { session } = connect(access);
    const signal = AbortSignal.timeout(timeout);
    const token = await session.token({ clock, store, signal, namespace: "" }).catch((error: unknown) => {
      const isRefusal = error instanceof VaultError && WRONG_SECRET_ID.test(error.message);
      throw isRefusal ? new LoginRefused(error.message) : error;
    });
    try {
      return await session.client.post(
        { path: `v1/${access.uri.mount}/${path}`, body, token: token.value, signal },
        schema,
      );
    } catch (error) {
      // The login may have been revoked or used up. The next call makes another.
      if (error instanceof VaultError && error.status === 403) session.discard(token);
      throw error;
    }
  }

  /** Vault signs with a key's latest version unless told otherwise, and a certificate is for one version. */
  async function versionOf(access: TransitAccess, spki: Buffer): Promise<number> {
    const { versions } = connect(access);
    const id = `${access.uri.key} ${spki.toString("base64")}`;
    const known = versions.get(id);
    if (known) return known;

    const all = publicKeysIn(await call(access, `keys/${access.uri.key}`, keyAnswer));
    const [version] = all.find(([, each]) => each.equals(spki)) ?? [];
    if (!version) throw new DeviceError(`no version of ${access.uri.key} is the key of the certificate`);
    versions.set(id, version);
    return version;
  }

  return {
    async sign(access, { spki }, { hash, bytes }) {
      const body = {
        key_version: await versionOf(access, spki),
        input: bytes.toString("base64"),
        prehashed: true,
        hash_algorithm: hash.replace("sha", "sha2-"),
        signature_algorithm: "pkcs1v15",
        marshaling_algorithm: "asn1",
      };
      const { data } = await call(access, `sign/${access.uri.key}`, signAnswer, body);
      return Buffer.from(data.signature.split(":")[2] ?? "", "base64");
    },

    async generate(access, name, { algorithm, size }) {
      const type = algorithm === "RSA" ? `rsa-${size}` : `ecdsa-p${size}`;
      // Vault leaves a key that exists as it is, and describes it.
      const answer = await call(access, `keys/${name}`, keyAnswer, { type }, TIME_TO_GENERATE);
      const [first] = publicKeysIn(answer);
      if (!first || answer.data.exportable)
        throw new DeviceError(`the key ${name} exists, and is exportable or cannot sign; delete it`);
      return first[1];
    },
  };
}
