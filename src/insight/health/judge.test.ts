import { describe, expect, it } from "vitest";
import { DAY, HOUR, later, MINUTE, SECOND, timestamp } from "../../time/clock.js";
import { judge } from "./judge.js";

const NOW = new Date("2030-01-01T00:00:00Z");
const at = (distance: number) => timestamp(later(NOW, distance));
const READY = { type: "Ready", status: "True" };

const certificate = (ends: number, renews: number, ...conditions) => ({
  metadata: { namespace: "shop", name: "web" },
  spec: { secretName: "web", issuerRef: { name: "ca" } },
  status: { conditions: [READY, ...conditions], notAfter: at(ends), renewalTime: at(renews) },
});
const issuingFor = (time: number) => ({ type: "Issuing", status: "True", lastTransitionTime: at(-time) });
const ca = (renewal: string, lifetime: number, left: number) => ({
  secret: { namespace: "shop", name: "ca" },
  renewal,
  firstToExpire: { subject: "CN=CA", notBefore: later(NOW, left - lifetime), notAfter: later(NOW, left) },
});

function reasonsFor(differences): string[] {
  const sound = {
    certificate: certificate(60 * DAY, 30 * DAY),
    operator: "running",
    issuer: "unseen",
    secret: "unseen",
    fronts: [],
    bundles: [],
    failedCopies: [],
  };
  return judge({ ...sound, ...differences }, NOW).findings.map(({ reason }) => reason);
}

describe("the judge", () => {
  const daily = certificate(DAY, 16 * HOUR);

  it.each([
    ["a folder between two runs", { operator: "idle" }, []],
    [
      "a folder whose run is overdue",
      { operator: "idle", certificate: certificate(DAY, -HOUR) },
      ["OperatorNotRunning", "RenewalOverdue"],
    ],
    ["a cluster without an operator", { operator: "down" }, ["OperatorNotRunning"]],
    ["a renewal that has just come due", { certificate: certificate(DAY, -SECOND) }, ["Issuing"]],
    [
      "the second of the expiry",
      { certificate: certificate(0, -SECOND, issuingFor(0)) },
      ["Expired", "Issuing"],
    ],
    [
      "an issuance of 14 minutes",
      { certificate: certificate(DAY, -HOUR, issuingFor(14 * MINUTE)) },
      ["Issuing"],
    ],
    [
      "an issuance of 16 minutes",
      { certificate: certificate(DAY, -HOUR, issuingFor(16 * MINUTE)) },
      ["IssuanceStuck"],
    ],
    [
      "an issuance that has used most of its time",
      { certificate: certificate(4 * MINUTE, -6 * MINUTE, issuingFor(6 * MINUTE)) },
      ["IssuanceStuck"],
    ],
    ["a CA with 22 days left", { ca: ca("manual", 365 * DAY, 22 * DAY) }, []],
    ["a CA with 20 days left", { ca: ca("manual", 365 * DAY, 20 * DAY) }, ["CAExpiring"]],
    ["such a CA that will be renewed", { ca: ca("automatic", 365 * DAY, 20 * DAY) }, []],
    ["such a CA whose renewal fails", { ca: ca("failing", 365 * DAY, 20 * DAY) }, ["CAExpiring"]],
    [
      "a fresh CA of a week over daily leaves",
      { certificate: daily, ca: ca("manual", 7 * DAY, 6 * DAY) },
      [],
    ],
    ["that CA in its last third", { certificate: daily, ca: ca("manual", 7 * DAY, 2 * DAY) }, ["CAExpiring"]],
    ["a CA that has ended", { ca: ca("automatic", 365 * DAY, -SECOND) }, ["Expired"]],
    [
      "an object that another's CRD let in without a spec",
      { certificate: { metadata: { name: "web" } } },
      ["Pending"],
    ],
  ])("finds in %s what it should", (_, differences, expected) => {
    expect(reasonsFor(differences)).toEqual(expected);
  });
});
