import type { ChallengeStatus } from "../api/acme/challenge.js";
import { problemText } from "./acme-error.js";
import type { Authorization } from "./messages.js";

/** How far the server has come with a challenge: not asked yet, at work, or the Challenge's last status. */
export type ChallengeProgress = "untouched" | "validating" | Pick<ChallengeStatus, "state" | "reason">;

/** What an authorization says of one of its challenges. It may have been settled through another. */
export function verdictOf({ status, challenges }: Authorization, challengeUrl: string): ChallengeProgress {
  if (status === "valid") return { state: "valid", reason: "The server has validated the name" };

  const ours = challenges?.find(({ url }) => url === challengeUrl);
  if (status === "pending" && ours?.status !== "invalid") {
    return ours?.status === "processing" || ours?.status === "valid" ? "validating" : "untouched";
  }

  const problem = ours?.error ?? challenges?.find(({ error }) => error)?.error;
  return {
    state: status === "expired" ? "expired" : "invalid",
    reason: problem ? problemText(problem) : `The server says that the authorization is ${status}`,
  };
}
