/** Input that cannot be used. The message names the cause and never holds key material. */
export class PkiError extends Error {
  override readonly name = "PkiError";
}
