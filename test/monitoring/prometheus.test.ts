import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { certificate as acmeCertificate, dnsIssuer, startSetting } from "../acme/setting.js";
import { caIssuer, certificate, issuer, tlsSecret } from "../certificates/objects.js";
import { problem, startAcmeProxy } from "../harness/acme-proxy.js";
import { CHART, eventually, makeCA, makeFolder, tryRun } from "../harness/index.js";
import { startPrometheus } from "../harness/prometheus.js";
import { staged } from "../rotation/objects.js";
import { bundle, pairEndingIn, secret } from "../trust/objects.js";

const DAY = 86_400_000;

describe("a real Prometheus", () => {
  it("is quiet while all is well, and then fires the alert of each fault", async () => {
    const [setting, ca, ending] = await Promise.all([
      startSetting({ "example.test": "" }),
      makeCA(),
      pairEndingIn(2 * DAY, 365 * DAY),
    ]);
    const proxy = await startAcmeProxy(setting.pebble);
    proxy.intercept = ({ path }, forward) =>
      path === "/order-plz" ? problem(429, "rateLimited", "too many", { "retry-after": "3600" }) : forward();
    const folder = makeFolder({
      "well.yaml": [...caIssuer(ca), certificate("well"), ...dnsIssuer(setting, { server: proxy.server })],
    });
    const local = await folder.start(...setting.flags);
    const prometheus = await startPrometheus(local.url, `${CHART}/files/alerts.yaml`);
    const summaries = async () =>
      (await prometheus.firing())
        .map(({ labels, annotations }) => `${labels.alertname}: ${annotations.summary}`)
        .sort();

    await eventually(async () => {
      expect(await prometheus.query('certloom_certificate_health{health="healthy"}')).toHaveLength(1);
      expect(await prometheus.query('certmanager_issuer_ready_status{condition="True"} == 1')).toHaveLength(
        2,
      );
      expect(await summaries()).toEqual([]);
    });

    const blocked = issuer("careful", { ca: { secretName: "ca" } });
    folder.write("faults.yaml", [
      tlsSecret("old", ending),
      issuer("old", { ca: { secretName: "old" } }),
      certificate("web", { issuerRef: { name: "old" } }),
      { ...blocked, metadata: { name: "careful", annotations: staged("soon") } },
      bundle("roots", [{ configMap: { name: "lost", key: "ca.pem" } }], { configMap: { key: "ca.pem" } }),
      {
        apiVersion: "certloom.dev/v1alpha1",
        kind: "SecretSync",
        metadata: { name: "spread" },
        spec: { secret: { namespace: "default", name: "well" }, namespaceSelector: {} },
      },
      secret("occupied", "well", { note: "mine" }),
      acmeCertificate("busy", ["busy.example.test"]),
    ]);
    await eventually(async () =>
      expect(await summaries()).toEqual(
        [
          /^AcmeRateLimited: The ACME server \S+:\d+ has refused/,
          /^BundleNotSynced: Bundle roots /,
          /^CAExpiresSoon: The CA of Issuer default\/old has 1d 23h/,
          /^CANeedsRenewal: The CA of Issuer default\/old /,
          /^CertificateHasProblem: Certificate default\/web .* CAExpiring/,
          /^CertificateHasProblem: Certificate default\/well .* CopyFailed/,
          /^CertificateNotReady: Certificate default\/busy /,
          /^RotationBlocked: The CA rotation of Issuer default\/careful /,
          /^SecretSyncNotReady: SecretSync spread /,
          /^UnmanagedCertificateExpiresSoon: A certificate in Secret default\/old has 1d 23h/,
          /^UnmanagedCertificateNeedsRenewal: A certificate in Secret default\/old /,
        ].map((pattern) => expect.stringMatching(pattern)),
      ),
    );

    // The expression of the rate-limit alert in cert-manager's mixin.
    const limited = 'sum by (host) (rate(certmanager_http_acme_client_request_count{status="429"}[5m])) > 0';
    expect(await prometheus.query(limited)).toMatchObject([{ metric: { host: new URL(proxy.server).host } }]);
    const timed =
      'certmanager_http_acme_client_request_duration_seconds_count{action="register_account",status="201"}';
    expect(await prometheus.query(timed)).toMatchObject([{ metric: { method: "POST", scheme: "https" } }]);

    const { panels } = JSON.parse(readFileSync(`${CHART}/files/dashboard.json`, "utf8"));
    const panel = (name) => {
      const [{ expr }] = panels.find(({ title }) => title === name).targets;
      return prometheus.query(expr.replaceAll("$namespace", ".*"));
    };
    expect(await panel("With a problem")).toMatchObject([{ value: [expect.anything(), "2"] }]);
    expect(await panel("Certificates that are not healthy")).toHaveLength(3);
    expect(await panel("Next to expire")).toHaveLength(2);

    // The names that come from cert-manager and from Node break conventions, but must stay.
    const { stderr } = await tryRun("promtool", ["check", "metrics"], { input: await local.metrics() });
    expect(stderr.split("\n").filter((line) => /^(certloom_|error)/.test(line))).toEqual([]);
  });
});
