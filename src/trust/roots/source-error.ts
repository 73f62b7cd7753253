/** Why a source gives no roots. These are the reasons of conditions and Events. */
export type SourceFailure = "SourceNotFound" | "SourceBuildError" | "SourcesExpired" | "SourceRefused";

/** A source of roots that cannot be used as it stands. Only a change to it helps. */
export class SourceError extends Error {
  override readonly name = "SourceError";
  readonly reason: SourceFailure;

  constructor(reason: SourceFailure, message: string) {
    super(message);
    this.reason = reason;
  }
}
