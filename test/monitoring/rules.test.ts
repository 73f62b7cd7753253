import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { CHART, objectsIn, run, tempFile, tryRun } from "../harness/index.js";

const RULES = `${CHART}/files/alerts.yaml`;
const HOUR = 3600;
const DAY = 24 * HOUR;

/** The series are sampled each minute from time 0, and the rules are judged after seven hours. */
const NOW = 7 * HOUR;
const always = (value: number) => `${value}+0x420`;
const stepsOnce = "0+0x400 1+0x20";

const web = 'namespace="shop",name="web"';
const ca = 'namespace="shop",name="ca"';
const held = 'kind="Secret",namespace="shop",name="old"';

/** The series of something that lasts `lifetime` and has `left` of it. */
function lasting(start: string, end: string, labels: string, lifetime: number, left: number) {
  return {
    [`${start}_timestamp_seconds{${labels}}`]: NOW + left - lifetime,
    [`${end}_timestamp_seconds{${labels}}`]: NOW + left,
  };
}
const certificate = (lifetime, left) =>
  lasting("certmanager_certificate_not_before", "certmanager_certificate_not_after", web, lifetime, left);
const signingCa = (renewal, lifetime, left) =>
  lasting("certloom_ca_not_before", "certloom_ca_expiration", `${ca},renewal="${renewal}"`, lifetime, left);
const unmanaged = (lifetime, left) =>
  lasting("certloom_inventory_not_before", "certloom_inventory_expiration", held, lifetime, left);
const crl = (left) => lasting("certloom_crl_this_update", "certloom_crl_next_update", ca, 3 * DAY, left);
const ready = (condition) => ({
  [`certmanager_certificate_ready_status{${web},condition="${condition}"}`]: 1,
});
const health = (state) => ({ [`certloom_certificate_health{${web},health="${state}",reason="Any"}`]: 1 });
const rotation = (step, age) => ({
  [`certloom_rotation_started_timestamp_seconds{${ca},step="${step}"}`]: NOW - age,
});
const denials = (enforced, values) => ({
  [`certloom_policy_denials_total{namespace="shop",enforced="${enforced}"}`]: values,
});

/** What happens, the series that tell of it, and all the alerts that must then fire. */
const cases: [string, Record<string, number | string>, string[]][] = [
  ["all is well", { ...ready("True"), ...health("healthy"), ...certificate(90 * DAY, 40 * DAY) }, []],
  ["an issuance is under way", { ...ready("True"), ...health("waiting") }, []],
  ["a Certificate is not Ready", { ...ready("False"), ...health("problem") }, ["CertificateNotReady"]],
  [
    "a Ready Certificate has a problem",
    { ...ready("True"), ...health("problem") },
    ["CertificateHasProblem"],
  ],
  [
    "a renewal is late",
    { [`certmanager_certificate_renewal_timestamp_seconds{${web}}`]: HOUR },
    ["CertificateRenewalOverdue"],
  ],
  ["a certificate has two days left", certificate(90 * DAY, 2 * DAY), ["CertificateExpiresSoon"]],
  ["a certificate has expired", certificate(90 * DAY, -HOUR), ["CertificateExpiresSoon"]],
  ["a certificate of one day is half over", certificate(DAY, 12 * HOUR), []],
  [
    "a server keeps an old certificate to its end",
    {
      ...certificate(90 * DAY, 60 * DAY),
      [`certloom_certificate_served_status{${web},condition="False"}`]: 1,
      [`certloom_certificate_served_expiration_timestamp_seconds{${web}}`]: NOW + DAY,
    },
    ["ServedCertificateExpiresSoon", "ServedCertificateStale"],
  ],
  [
    "a server cannot be reached",
    { [`certloom_certificate_served_status{${web},condition="Unknown"}`]: 1 },
    ["ServedCertificateUnchecked"],
  ],
  [
    "a ClusterIssuer is not Ready",
    { 'certmanager_clusterissuer_ready_status{name="ca",condition="False"}': 1 },
    ["IssuerNotReady"],
  ],
  ["no replica leads", { certloom_leader: 0 }, ["CertloomHasNoLeader"]],
  ["a replica has given up", { certloom_stalled: 1 }, ["CertloomIsStuck"]],
  ["a queue is busy", { certloom_workqueue_oldest_item_age_seconds: 300 }, []],
  ["a queue does not move", { certloom_workqueue_oldest_item_age_seconds: HOUR }, ["CertloomQueueIsStuck"]],
  [
    "one order meets a rate limit",
    { 'certmanager_http_acme_client_request_count{status="429"}': stepsOnce },
    ["AcmeRateLimited"],
  ],
  ["a CA will be renewed in time", signingCa("automatic", 90 * DAY, 20 * DAY), []],
  [
    "a CA that came as a Secret has 20 days left",
    signingCa("manual", 365 * DAY, 20 * DAY),
    ["CANeedsRenewal"],
  ],
  ["the renewal of a CA fails", signingCa("failing", 90 * DAY, 20 * DAY), ["CANeedsRenewal"]],
  ["a CA has two days left", signingCa("manual", 365 * DAY, 2 * DAY), ["CAExpiresSoon", "CANeedsRenewal"]],
  ["a CA has expired", signingCa("automatic", 365 * DAY, -2 * DAY), ["CAExpiresSoon"]],
  ["a rotation soaks", rotation("Trust", DAY), []],
  ["a rotation has run for eight days", rotation("Trust", 8 * DAY), ["RotationTakesLong"]],
  ["a rotation is blocked", rotation("Blocked", HOUR), ["RotationBlocked"]],
  [
    "a Bundle is broken",
    { 'certloom_bundle_synced_status{name="roots",condition="False"}': 1 },
    ["BundleNotSynced"],
  ],
  [
    "a copy fails",
    { 'certloom_secretsync_ready_status{name="spread",condition="False"}': 1 },
    ["SecretSyncNotReady"],
  ],
  ["a Secret has a month left", unmanaged(365 * DAY, 30 * DAY), []],
  ["a Secret of one day is half over", unmanaged(DAY, 12 * HOUR), ["UnmanagedCertificateNeedsRenewal"]],
  ["a revocation fails", { 'certloom_revocation_requests{state="failed"}': 1 }, ["RevocationFailed"]],
  ["a Secret has 20 days left", unmanaged(365 * DAY, 20 * DAY), ["UnmanagedCertificateNeedsRenewal"]],
  [
    "a Secret has two days left",
    unmanaged(365 * DAY, 2 * DAY),
    ["UnmanagedCertificateExpiresSoon", "UnmanagedCertificateNeedsRenewal"],
  ],
  ["a Secret expired long ago", unmanaged(365 * DAY, -30 * DAY), ["UnmanagedCertificateNeedsRenewal"]],
  ["a namespace has its first denial", denials(true, "_x400 1+0x20"), ["CertificateRequestsDenied"]],
  ["a namespace has another denial", denials(true, "3+0x400 4+0x20"), ["CertificateRequestsDenied"]],
  ["the last denial is hours old", denials(true, 3), []],
  ["policies only report", denials(false, stepsOnce), []],
  [
    "no policy selects a request",
    { certloom_policy_waiting_requests: 2 },
    ["CertificateRequestsAwaitPolicy"],
  ],
  ["the history is refused", { certloom_history_failing: 1 }, ["HistoryFailing"]],
  ["the history is full", { certloom_history_evicted_entries_total: stepsOnce }, ["HistoryIsFull"]],
  ["a CRL is about to be signed again", crl(2 * DAY), []],
  ["a CRL is not signed again", crl(20 * HOUR), ["CRLExpiresSoon"]],
  [
    "a revocation is not in the CRL",
    { [`certloom_crl_unpublished_revocations{${ca}}`]: 1 },
    ["RevocationNotPublished"],
  ],
];

describe("the alert rules", () => {
  it("pass promtool's check", async () => {
    expect(await run("promtool", ["check", "rules", "--lint-fatal", RULES])).toContain("SUCCESS");
  });

  it("fire for each fault, and for nothing else", async () => {
    const tests = cases.map(([name, series, alerts]) => ({
      name,
      interval: "1m",
      input_series: Object.entries({ certloom_leader: 1, ...series }).map(([selector, values]) => ({
        series: selector,
        values: typeof values === "number" ? always(values) : values,
      })),
      promql_expr_test: [
        {
          expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: `${NOW}s`,
          exp_samples: alerts.map((alert) => ({ labels: `{alertname="${alert}"}`, value: 1 })),
        },
      ],
    }));
    const file = tempFile(JSON.stringify({ rule_files: [RULES], evaluation_interval: "15m", tests }));
    const { status, stdout, stderr } = await tryRun("promtool", ["test", "rules", file]);
    expect(status, stdout + stderr).toBe(0);
  });

  it("each have a case above, and a line in the manual", () => {
    const [{ groups }] = objectsIn(readFileSync(RULES, "utf8"));
    const names = groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));
    expect(new Set(cases.flatMap(([, , alerts]) => alerts))).toEqual(new Set(names));
    const manual = readFileSync("docs/guides/monitoring.md", "utf8");
    expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
  });
});
