import { createHash, timingSafeEqual } from "node:crypto";
import { type Cryptoki, CryptokiError, type Handle, MECHANISMS, OBJECT_CLASS } from "./cryptoki.js";
import type { GenerateJob, Job, JobResult, SignJob, TokenLogin } from "./jobs.js";

/** The token works, and the job names no key that it can use. */
class KeyError extends Error {}

const F4 = Uint8Array.of(1, 0, 1);

/** Does jobs on the tokens of one module. A session is kept, and serves only those who bring the same PIN. */
export class Tokens {
  readonly #module: Cryptoki;
  readonly #sessions = new Map<Handle, { readonly session: Handle; readonly login: Buffer }>();

  constructor(module: Cryptoki) {
    this.#module = module;
  }

  run(job: Job): JobResult {
    try {
      const session = this.#sessionFor(job, job.kind === "generate");
      return { results: job.kind === "sign" ? [this.#sign(session, job)] : this.#generate(session, job) };
    } catch (error) {
      const { message } = error as Error;
      if (error instanceof CryptokiError && error.isAboutPin) return { fault: "pin", message };
      return { fault: error instanceof KeyError ? "key" : "token", message };
    }
  }

  #sessionFor({ token: selector, pin, isKnownPin }: TokenLogin, mayWrite: boolean): Handle {
    const wanted = Object.entries(selector) as [keyof typeof selector, string][];
    const [token, another] = this.#module
      .tokens()
      .filter(({ fields }) => wanted.every(([name, value]) => fields[name] === value));
    if (!token) throw new Error("the token is not present");
    if (another) throw new KeyError("several tokens match; add serial= to key.uri");

    const login = createHash("sha256").update(`${mayWrite} ${pin}`).digest();
    const open = this.#sessions.get(token.slot);
    if (open && timingSafeEqual(open.login, login)) return open.session;
    if (token.isFinalTry && !isKnownPin) {
      throw new KeyError("one more wrong PIN would lock the token; log in to it once with its maker's tool");
    }

    this.#sessions.delete(token.slot);
    const session = this.#module.logIn(token.slot, pin, { mayWrite });
    this.#sessions.set(token.slot, { session, login });
    return session;
  }

  #sign(session: Handle, { label, id, algorithm, data }: SignJob): Buffer {
    const [key, another] = this.#module.find(session, { class: OBJECT_CLASS.privateKey, label, id });
    // A module may also have lost sight of the key while its token was away.
    if (key === undefined) throw new Error("the token has no private key that key.uri names");
    if (another !== undefined) throw new KeyError("several keys match; add id= to key.uri");
    return this.#module.sign(session, key, algorithm === "RSA" ? MECHANISMS.rsaPkcs : MECHANISMS.ecdsa, data);
  }

  #generate(session: Handle, { label, id, key }: GenerateJob): Buffer[] {
    const isRsa = "modulusBits" in key;
    const common = { token: true, label, id };
    const [made] = this.#module.find(session, { class: OBJECT_CLASS.publicKey, ...common });
    const publicKey =
      made ??
      this.#module.generateKeyPair(
        session,
        isRsa ? MECHANISMS.rsaKeyPair : MECHANISMS.ecKeyPair,
        {
          ...common,
          ...key,
          publicExponent: isRsa ? F4 : undefined,
          verify: true,
          encrypt: false,
          wrap: false,
        },
        {
          ...common,
          private: true,
          sensitive: true,
          extractable: false,
          sign: true,
          decrypt: false,
          unwrap: false,
        },
      );
    const parts = isRsa ? (["modulus", "publicExponent"] as const) : (["ecParams", "ecPoint"] as const);
    return parts.map((name) => this.#module.attribute(session, publicKey, name));
  }
}
