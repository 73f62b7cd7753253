import { describe, expect, it } from "vitest";
import { judge } from "../../insight/health/judge.js";
import { statusTable, summarise } from "./status-table.js";

const now = new Date("2030-01-01T00:00:00Z");
const ready = { type: "Ready", status: "True", reason: "Ready", observedGeneration: 1 };
const certificate = (name, status, generation = 1) => ({
  metadata: { name, namespace: "team", generation },
  spec: { secretName: `${name}-tls`, issuerRef: { name: "ca" } },
  status,
});

const unseen = {
  operator: "unknown",
  issuer: "unseen",
  secret: "unseen",
  fronts: [],
  bundles: [],
  failedCopies: [],
};
const verdictOf = (each) => judge({ ...unseen, certificate: each }, now);

describe("the status table", () => {
  it("lists the soonest expiry first, after those that have no certificate", () => {
    const missing = {
      type: "Ready",
      status: "False",
      reason: "IssuerNotFound",
      message: "no\n\u001b[2Jsuch",
    };
    const certificates = [
      certificate("late", {
        conditions: [ready],
        notAfter: "2030-04-01T00:00:00Z",
        renewalTime: "2030-03-02T00:00:00Z",
      }),
      certificate("soon", {
        conditions: [ready],
        notAfter: "2030-01-01T05:00:00Z",
        renewalTime: "2029-12-31T23:50:00Z",
      }),
      certificate("none", { conditions: [missing] }),
    ];
    expect(statusTable(summarise(certificates, verdictOf), now).split("\n")).toEqual([
      "NAMESPACE   NAME   READY   EXPIRES               RENEWS    SECRET     ISSUER      HEALTH    CAUSE",
      "team        none   False   -                     -         none-tls   Issuer/ca   problem   IssuerNotFound: no [2Jsuch",
      "team        soon   True    2030-01-01 (in 5h)    10m ago   soon-tls   Issuer/ca   problem   RenewalOverdue: Renewal was due at 2029-12-31T23:50:00Z, and no controller has begun it",
      "team        late   True    2030-04-01 (in 90d)   in 60d    late-tls   Issuer/ca   healthy",
      "",
    ]);
  });

  const failed = { type: "Issuing", status: "False", reason: "Failed" };
  it.each([
    ["has no status", certificate("a", undefined), false, "Pending"],
    [
      "has expired since it was Ready",
      certificate("a", { conditions: [ready], notAfter: "2029-01-01T00:00:00Z" }),
      false,
      "Expired",
    ],
    ["has a spec that nobody has seen", certificate("a", { conditions: [ready] }, 2), false, "Pending"],
    ["is Ready but failed to renew", certificate("a", { conditions: [ready, failed] }), true, "Failed"],
    ["lacks a spec", { metadata: { name: "a" } }, false, "Pending"],
  ])("gives the cause for a Certificate that %s", (_name, subject, isReady, reason) => {
    expect(summarise([subject], verdictOf)).toMatchObject([{ ready: isReady, reason }]);
  });
});
