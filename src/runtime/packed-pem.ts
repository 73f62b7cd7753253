/**
 * A request holds its CSR and its certificate as base64 of PEM, which is nearly twice the size of their bytes. They
 * are a third of what the operator caches for each Certificate, so a cache keeps the bytes and encodes them on demand.
 */
import type { KubeObject } from "../api/object.js";

const PACKED = Symbol("packed");
const LINE = /.{1,64}/g;

/** The bytes of each PEM block, as Latin-1: a string has far less overhead than a Buffer. */
type Packed = string | readonly string[];

const toBase64 = (bytes: string): string => Buffer.from(bytes, "latin1").toString("base64");
const fromBase64 = (text: string): string => Buffer.from(text, "base64").toString("latin1");

/** One field that holds PEM blocks of one label. */
class PemField {
  readonly #name: string;
  readonly #begin: string;
  readonly #end: string;
  /** One getter for all objects, so that they keep one shape in V8. */
  readonly #property: PropertyDescriptor;

  constructor(name: string, label: string) {
    const encode = (packed: Packed): string => this.#encode(packed);
    this.#name = name;
    this.#begin = `-----BEGIN ${label}-----\n`;
    this.#end = `-----END ${label}-----\n`;
    this.#property = {
      enumerable: true,
      get(this: { [PACKED]: Packed }): string {
        return encode(this[PACKED]);
      },
    };
  }

  /** An equal object. Only text that would come back byte for byte is packed. */
  packIn(holder: object): object {
    const text: unknown = Reflect.get(holder, this.#name);
    if (typeof text !== "string" || text === "") return holder;
    const packed = this.#decode(text);
    if (this.#encode(packed) !== text) return holder;

    const copy = Object.defineProperty({}, PACKED, { value: packed });
    for (const [name, value] of Object.entries(holder)) {
      if (name === this.#name) Object.defineProperty(copy, name, this.#property);
      else Object.defineProperty(copy, name, { value, enumerable: true, writable: true, configurable: true });
    }
    return copy;
  }

  #decode(text: string): Packed {
    const blocks = fromBase64(text)
      .split(this.#end)
      .slice(0, -1)
      .map((block) => fromBase64(block.slice(this.#begin.length)));
    return blocks.length === 1 ? blocks.join("") : blocks;
  }

  #encode(packed: Packed): string {
    const lines = (bytes: string): string => toBase64(bytes).replace(LINE, "$&\n");
    const blocks = [packed].flat().map((bytes) => this.#begin + lines(bytes) + this.#end);
    return toBase64(blocks.join(""));
  }
}

const REQUEST = new PemField("request", "CERTIFICATE REQUEST");
const CERTIFICATE = new PemField("certificate", "CERTIFICATE");

/** Changes `object` to one that is equal, but smaller if it is a request or an Order with its answer. */
export function packPem(object: KubeObject & { spec?: object; status?: object }): void {
  // An open request is read often and soon replaced, so packing it would only cost time.
  if (!object.spec || !object.status || !("certificate" in object.status)) return;
  object.spec = REQUEST.packIn(object.spec);
  object.status = CERTIFICATE.packIn(object.status);
}

/** Whether a spec has a CSR. Unlike reading it, this unpacks nothing, so it can be asked of every cached request. */
export function hasRequest(spec: { readonly request?: string } | undefined): boolean {
  return Boolean(spec && (Reflect.has(spec, PACKED) || spec.request));
}

/** Likewise, whether a status has a certificate. */
export function hasCertificate(status: { readonly certificate?: string } | undefined): boolean {
  return Boolean(status && (Reflect.has(status, PACKED) || status.certificate));
}
