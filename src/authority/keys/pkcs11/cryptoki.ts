import koffi, { type TypeObject } from "koffi";

/** The attributes of objects that we use (PKCS#11 2.40, 4). */
const ATTRIBUTES = {
  class: 0x0,
  token: 0x1,
  private: 0x2,
  label: 0x3,
  id: 0x102,
  sensitive: 0x103,
  encrypt: 0x104,
  decrypt: 0x105,
  wrap: 0x106,
  unwrap: 0x107,
  sign: 0x108,
  verify: 0x10a,
  modulus: 0x120,
  modulusBits: 0x121,
  publicExponent: 0x122,
  extractable: 0x162,
  ecParams: 0x180,
  ecPoint: 0x181,
} as const;

/** Attributes to search for or to set. One that is undefined is left out. */
export type AttributeTemplate = {
  readonly [Name in keyof typeof ATTRIBUTES]?: boolean | number | Uint8Array;
};

/** The values of the attribute `class`. */
export const OBJECT_CLASS = { publicKey: 2, privateKey: 3 } as const;

/** The mechanisms that we use. None has parameters. */
export const MECHANISMS = { rsaKeyPair: 0x0, rsaPkcs: 0x1, ecKeyPair: 0x1040, ecdsa: 0x1041 } as const;

/** The results that a person may meet, without their prefix `CKR_`. */
const RESULTS = new Map([
  [0x5, "GENERAL_ERROR"],
  [0x6, "FUNCTION_FAILED"],
  [0x30, "DEVICE_ERROR"],
  [0x31, "DEVICE_MEMORY"],
  [0x32, "DEVICE_REMOVED"],
  [0x62, "KEY_SIZE_RANGE"],
  [0x63, "KEY_TYPE_INCONSISTENT"],
  [0x68, "KEY_FUNCTION_NOT_PERMITTED"],
  [0x70, "MECHANISM_INVALID"],
  [0xa0, "PIN_INCORRECT"],
  [0xa1, "PIN_INVALID"],
  [0xa2, "PIN_LEN_RANGE"],
  [0xa3, "PIN_EXPIRED"],
  [0xa4, "PIN_LOCKED"],
  [0xb3, "SESSION_HANDLE_INVALID"],
  [0xd1, "TEMPLATE_INCONSISTENT"],
  [0xe0, "TOKEN_NOT_PRESENT"],
  [0xe2, "TOKEN_WRITE_PROTECTED"],
  [0x100, "USER_ALREADY_LOGGED_IN"],
  [0x101, "USER_NOT_LOGGED_IN"],
]);

/** A function of the module did not answer `CKR_OK`. */
export class CryptokiError extends Error {
  readonly isAboutPin: boolean;

  constructor(call: string, result: number) {
    const name = RESULTS.get(result);
    super(`${call} gave ${name ? `CKR_${name}` : `the error 0x${result.toString(16)}`}`);
    this.isAboutPin = result >= 0xa0 && result <= 0xa4;
  }
}

const { ulong } = koffi.types;
const bytes = koffi.pointer("void");
const text = (length: number): TypeObject => koffi.array("uint8_t", length, "Typed");
const attributes = koffi.pointer(koffi.struct({ type: ulong, value: bytes, length: ulong }));
const mechanism = koffi.pointer(koffi.struct({ type: ulong, parameter: bytes, length: ulong }));
const ulongs = koffi.inout(koffi.pointer(ulong));
const tokenInfo = koffi.struct({
  label: text(32),
  manufacturer: text(32),
  model: text(16),
  serial: text(16),
  flags: ulong,
  limits: koffi.array(ulong, 10),
  versionsAndTime: text(20),
});

/** The place of each function in `CK_FUNCTION_LIST`, then its parameters. */
const FUNCTIONS = {
  C_Initialize: [0, bytes],
  C_Finalize: [1, bytes],
  C_GetSlotList: [4, "uint8_t", ulongs, ulongs],
  C_GetTokenInfo: [6, ulong, koffi.out(koffi.pointer(tokenInfo))],
  C_OpenSession: [12, ulong, ulong, bytes, bytes, ulongs],
  C_CloseAllSessions: [14, ulong],
  C_Login: [18, ulong, ulong, bytes, ulong],
  C_GetAttributeValue: [24, ulong, ulong, koffi.inout(attributes), ulong],
  C_FindObjectsInit: [26, ulong, attributes, ulong],
  C_FindObjects: [27, ulong, ulongs, ulong, ulongs],
  C_FindObjectsFinal: [28, ulong],
  C_SignInit: [42, ulong, mechanism, ulong],
  C_Sign: [43, ulong, bytes, ulong, bytes, ulongs],
  C_GenerateKeyPair: [59, ulong, mechanism, attributes, ulong, attributes, ulong, ulongs, ulongs],
} as const;

const FLAGS = { readWriteSession: 1 << 1, serialSession: 1 << 2, userPinFinalTry: 1 << 17 };
const NORMAL_USER = 1;

/** Room for a signature or a modulus of RSA 16384. */
const LONGEST_VALUE = 2048;

/** A handle that the module gave. */
export type Handle = number | bigint;

/** A slot's token, under the names that a URI has for its fields. */
export interface Token {
  readonly slot: Handle;
  readonly fields: Readonly<Record<"token" | "manufacturer" | "model" | "serial" | "slot-id", string>>;
  /** One more wrong PIN would lock it. */
  readonly isFinalTry: boolean;
}

function encodeValue(value: boolean | number | Uint8Array): Uint8Array {
  if (typeof value === "boolean") return Uint8Array.of(Number(value));
  if (typeof value !== "number") return value;
  const encoded = Buffer.alloc(ulong.size);
  koffi.encode(encoded, ulong, value);
  return encoded;
}

/** A template as the two arguments that a function takes for it. */
function encodeTemplate(template: AttributeTemplate): [object[], number] {
  const list = Object.entries(template).flatMap(([name, given]) => {
    if (given === undefined) return [];
    const value = encodeValue(given);
    return [{ type: ATTRIBUTES[name as keyof AttributeTemplate], value, length: value.length }];
  });
  return [list, list.length];
}

/** A PKCS#11 module. Every call blocks until the token answers, so only a process of its own may use it. */
export class Cryptoki {
  readonly #functions = new Map<string, (...args: unknown[]) => Handle>();

  constructor(path: string) {
    const list = [null];
    const result = koffi.load(path).func("unsigned long C_GetFunctionList(_Out_ void **list)")(list);
    if (result !== 0) throw new CryptokiError("C_GetFunctionList", Number(result));

    for (const [name, [place, ...parameters]] of Object.entries(FUNCTIONS)) {
      // The list starts with a version, which takes as much room as a pointer.
      const address = koffi.decode(list[0], (place + 1) * bytes.size, bytes);
      this.#functions.set(name, koffi.decode(address, koffi.proto(ulong, parameters)));
    }
    this.#call("C_Initialize", null);
  }

  /** Ends all sessions, and lets go of the devices. */
  close(): void {
    this.#call("C_Finalize", null);
  }

  /** The tokens that are present. One that does not answer holds up no other. */
  tokens(): Token[] {
    const count = [0];
    this.#call("C_GetSlotList", 1, null, count);
    const slots: Handle[] = new Array(count[0]).fill(0);
    this.#call("C_GetSlotList", 1, slots, count);
    return slots.slice(0, count[0]).flatMap((slot) => this.#tokenIn(slot) ?? []);
  }

  /** Opens a session. A login holds for all sessions of a slot, so it ends those first: the PIN is always checked. */
  logIn(slot: Handle, pin: string, { mayWrite }: { readonly mayWrite: boolean }): Handle {
    const session: [Handle] = [0];
    const flags = FLAGS.serialSession | (mayWrite ? FLAGS.readWriteSession : 0);
    this.#call("C_CloseAllSessions", slot);
    this.#call("C_OpenSession", slot, flags, null, null, session);
    this.#call("C_Login", session[0], NORMAL_USER, Buffer.from(pin), Buffer.byteLength(pin));
    return session[0];
  }

  /** Up to two objects that match, which is enough to tell that there are several. */
  find(session: Handle, template: AttributeTemplate): Handle[] {
    const [found, count] = [[0, 0], [0]];
    this.#call("C_FindObjectsInit", session, ...encodeTemplate(template));
    try {
      this.#call("C_FindObjects", session, found, found.length, count);
    } finally {
      this.#call("C_FindObjectsFinal", session);
    }
    return found.slice(0, count[0]);
  }

  attribute(session: Handle, object: Handle, name: keyof AttributeTemplate): Buffer {
    const value = Buffer.alloc(LONGEST_VALUE);
    const wanted = { type: ATTRIBUTES[name], value, length: value.length };
    this.#call("C_GetAttributeValue", session, object, wanted, 1);
    return value.subarray(0, wanted.length);
  }

  sign(session: Handle, key: Handle, type: number, data: Uint8Array): Buffer {
    const [signature, length] = [Buffer.alloc(LONGEST_VALUE), [LONGEST_VALUE]];
    this.#call("C_SignInit", session, { type, parameter: null, length: 0 }, key);
    this.#call("C_Sign", session, data, data.length, signature, length);
    return signature.subarray(0, length[0]);
  }

  /** Makes a key pair, and gives its public key. */
  generateKeyPair(
    session: Handle,
    type: number,
    publicKey: AttributeTemplate,
    privateKey: AttributeTemplate,
  ): Handle {
    const made: [Handle] = [0];
    const templates = [...encodeTemplate(publicKey), ...encodeTemplate(privateKey)];
    this.#call("C_GenerateKeyPair", session, { type, parameter: null, length: 0 }, ...templates, made, [0]);
    return made[0];
  }

  #tokenIn(slot: Handle): Token | undefined {
    const info: Record<string, Uint8Array | Handle> = {};
    if (this.#functions.get("C_GetTokenInfo")?.(slot, info) !== 0) return undefined;
    const field = (name: string): string =>
      Buffer.from(info[name] as Uint8Array)
        .toString()
        .replace(/[ \0]+$/, "");
    const fields = {
      token: field("label"),
      manufacturer: field("manufacturer"),
      model: field("model"),
      serial: field("serial"),
      "slot-id": String(slot),
    };
    return { slot, fields, isFinalTry: (Number(info.flags) & FLAGS.userPinFinalTry) !== 0 };
  }

  #call(name: keyof typeof FUNCTIONS, ...args: unknown[]): void {
    const result = Number(this.#functions.get(name)?.(...args));
    if (result !== 0) throw new CryptokiError(name, result);
  }
}
