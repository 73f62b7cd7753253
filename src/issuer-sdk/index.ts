export { z } from "zod";
export type { Kind } from "../api/kind.js";
export type { EventRecorder } from "../runtime/events.js";
export type { RunOptions } from "../runtime/open-runtime.js";
export type { Clock } from "../time/clock.js";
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
  Revocation,
  Signed,
  Signer,
  SigningRequest,
} from "./signer.js";
