import { describe, expect, it } from "vitest";
import { DAY, HOUR, later, MINUTE, SECOND } from "../../time/clock.js";
import { nextStep } from "./next-step.js";

const FAILED_AT = new Date("2030-01-07T12:00:00Z");
const USUAL = { first: 5 * SECOND, longest: 4 * HOUR, factor: 3 };

/** The waits after the first four failures. */
function waits(issuer, backoff = USUAL, now = FAILED_AT) {
  return [1, 2, 3, 4].map((failedIssuanceAttempts) => {
    const conditions = [{ type: "Issuing", status: "False", reason: "Failed", observedGeneration: 1 }];
    const status = { conditions, failedIssuanceAttempts, lastFailureTime: FAILED_AT.toISOString() };
    const seen = {
      certificate: { metadata: { generation: 1 }, spec: { secretName: "web" }, status },
      issuer,
    };
    const step = nextStep(seen as never, { reason: "DoesNotExist", message: "" }, backoff, now);
    return step.kind === "backOff" ? step.until.getTime() - FAILED_AT.getTime() : step.kind;
  });
}

describe("the wait after a failed issuance", () => {
  it("starts at seconds", () => {
    expect(waits({})).toEqual([5, 15, 45, 135].map((seconds) => seconds * SECOND));
  });

  it("lets an ACME issuer fail only four times in an hour", () => {
    expect(waits({ limitsFailures: true })).toEqual([2, 6, 18, 54].map((minutes) => minutes * MINUTE));
  });

  it("is over when the clock has been set back to before the failure", () => {
    expect(waits({}, USUAL, later(FAILED_AT, -DAY))).toEqual(Array(4).fill("request"));
  });

  it("keeps to the longest wait that was asked for, for an ACME issuer too", () => {
    expect(waits({ limitsFailures: true }, { ...USUAL, longest: MINUTE })).toEqual(Array(4).fill(MINUTE));
  });
});
