import type { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import type { Unpacked } from "../../pki/index.js";

/** A file, or one key of a Secret. */
export interface Part {
  readonly name: string;
  readonly pem: Buffer;
  /** The form that a file had before it was turned into PEM, or why it could not be. */
  readonly form?: Unpacked["form"];
  readonly failure?: string;
}

/** What is to be inspected. `main` may hold certificates, a key and a request together. */
export interface Material {
  readonly source: string;
  readonly main: Part;
  readonly key?: Part;
  readonly ca?: Part;
  /** For a server: the name that it was asked for. */
  readonly host?: string;
  /** The object that the parts come from, if it is one of these. */
  readonly certificateRequest?: CertificateRequest;
}
