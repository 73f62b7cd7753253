import { expect, it } from "vitest";
import { SECOND } from "../../../time/clock.js";
import { Attempt } from "./attempt.js";

it.each([1, 400, 100_000])(
  "among %i open Challenges, one whose self-check fails says so before a single run may end",
  async (open) => {
    let now = new Date(0);
    let challenge = { metadata: { name: "web" }, spec: { type: "HTTP-01", solver: { http01: {} } } };
    const patch = async (_kind, _ref, { status }) => {
      challenge = { ...challenge, status: { ...challenge.status, ...status } };
      return challenge;
    };
    const dependencies = {
      runtime: { clock: { now: () => now }, store: { patch } },
      solver: {
        checks: { first: 50, factor: 1.5, longest: 10 * SECOND },
        patience: 30 * SECOND,
        present: async () => {},
        check: () => Promise.reject(new Error("connection refused")),
      },
      latest: () => challenge,
      openCount: () => open,
      inTurn: (change) => change(),
    };
    const accounts = { waits: { of: () => undefined }, of: async () => ({}) };
    const attempt = new Attempt(dependencies, accounts, new AbortController().signal);

    for (let outcome = await attempt.step(); outcome.busy; outcome = await attempt.step())
      now = outcome.againAt;

    expect(challenge.status?.reason).toContain("connection refused");
  },
);
