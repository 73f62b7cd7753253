import { describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../time/clock.js";
import { StepTimer } from "./step-timer.js";

const at = (milliseconds: number) => new Date(milliseconds);
const settings = { deadline: 72 * HOUR };
const reissue = { step: "Reissue", since: at(0), former: [["old"]] };

/** The deadline after looks that each found this many holdouts at that time. */
function deadlineAfter(record, ...looks: [count: number, time: number][]) {
  const timer = new StepTimer();
  for (const [count, time] of looks) timer.looked(record, { awaited: { count } }, at(time));
  return timer.deadline(record, { awaited: { count: looks.at(-1)[0] } }, settings)?.getTime();
}

describe("the deadline for holdouts", () => {
  it("counts from the start of the step", () => {
    expect(deadlineAfter(reissue, [9, 0], [1, HOUR])).toBe(72 * HOUR);
  });

  it("leaves time to catch up after the operator was down, and while the step moves", () => {
    expect(deadlineAfter(reissue, [9, 100 * HOUR])).toBe(100 * HOUR + 5 * MINUTE);
    expect(deadlineAfter(reissue, [9, 0], [8, 100 * HOUR])).toBe(100 * HOUR + 5 * MINUTE);
  });

  it("is not put off by a holdout that comes and goes", () => {
    expect(deadlineAfter(reissue, [1, 0], [2, 80 * HOUR], [1, 81 * HOUR])).toBe(72 * HOUR);
  });

  it("is five minutes once the old CA is trusted no more", () => {
    expect(deadlineAfter({ ...reissue, former: [] }, [1, 0])).toBe(5 * MINUTE);
  });

  it("does not exist for more than a thousand, except in the last step", () => {
    expect(deadlineAfter(reissue, [1001, 0])).toBeUndefined();
    expect(deadlineAfter({ ...reissue, step: "Remove", former: [] }, [1001, 0])).toBe(5 * MINUTE);
  });
});
