export {
  IssuerError,
  type IssuerErrorOptions,
  PendingError,
  PermanentError,
  RetryableError,
} from "./errors.js";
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
