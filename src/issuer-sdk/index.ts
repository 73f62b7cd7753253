export { z } from "zod";
export type { RunOptions } from "../runtime/open-runtime.js";
export {
  IssuerError,
  type IssuerErrorOptions,
  PendingError,
  PermanentError,
  RetryableError,
} from "./errors.js";
export {
  defineIssuerKinds,
  type IssuerKind,
  type IssuerKindsDefinition,
  issuerCrds,
} from "./issuer-kinds.js";
export type { IssuerOptions } from "./options.js";
export { runIssuer } from "./run-issuer.js";
export type {
  Checked,
  ControllerHandle,
  ControllerSetup,
  IssuerContext,
  IssuerObject,
  Signed,
  Signer,
  SigningRequest,
} from "./signer.js";
