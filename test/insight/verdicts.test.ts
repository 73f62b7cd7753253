import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { Secret } from "../../src/api/kubernetes/core.js";
import { judgedKinds } from "../../src/insight/health/overview.js";
import { reasons } from "../../src/insight/health/reasons.js";
import { addInsightMetrics } from "../../src/insight/metrics/index.js";
import { createLog } from "../../src/runtime/log.js";
import { Runtime } from "../../src/runtime/runtime.js";
import { makeCertificate } from "../harness/index.js";
import { type Case, cases, issued, READY } from "./causes.js";
import { heldFolder, startDashboard } from "./dashboard.js";
import { certificate, issuer, tlsSecret } from "./objects.js";
import { agreedVerdicts } from "./views.js";

const WAITS = ["Pending", "IssuerNotChecked", "Issuing", "ServersUnchecked"];

let folder;
let verdicts;

function objectsOf({ namespace, spec, annotations, status, secret, objects, ...rest }: Case, pair) {
  const stored = { ...tlsSecret("web", pair), metadata: { name: "web", annotations: secret } };
  return [
    { ...issuer("ca", { selfSigned: {} }), status: { conditions: rest.issuer ?? [READY] } },
    { ...certificate("web", spec, { annotations }), status: { ...issued(), ...status } },
    ...(secret === false ? [] : [stored]),
    ...(objects?.(namespace) ?? []),
  ].map((object) => ({ ...object, metadata: { namespace, ...object.metadata } }));
}

beforeAll(async () => {
  const pair = await makeCertificate({ altNames: ["DNS:web.test"] });
  const held = await heldFolder(cases.flatMap((each) => objectsOf(each, pair)));
  folder = held.folder;

  // The operator's metrics, without the controllers that would put each status right.
  const runtime = new Runtime({ store: held.store, log: createLog("error") });
  addInsightMetrics(runtime, { clusterResourceNamespace: "cert-manager", trustNamespace: "cert-manager" });
  await Promise.all(
    judgedKinds.map((kind) => runtime.cache(kind, { metadataOnly: kind === Secret }).loaded()),
  );

  const { url } = await startDashboard(held);
  verdicts = await agreedVerdicts({
    command: folder.command.bind(folder),
    store: held.store,
    pageUrl: url,
    metrics: () => runtime.metrics.metrics(),
  });
});

describe("status, explain, the page and the metrics", () => {
  it.each(cases)("agree on $reason in $namespace", ({ namespace, reason, status, expires }) => {
    expect(verdicts[namespace]).toEqual({
      health: WAITS.includes(reason) ? "waiting" : reason ? "problem" : "healthy",
      reason,
      expires: Date.parse(expires ?? status?.notAfter ?? issued().notAfter),
    });
  });

  // An operator that does not run has no metrics. page-state.test.ts has that case for the other three.
  // revoked.test.ts has the reason that takes a chain of real CAs.
  it("are tried with every reason, which the manual lists too", () => {
    const tried = cases.flatMap(({ reason }) => reason ?? []);
    expect(new Set([...tried, "OperatorNotRunning", "ParentCAChanged"])).toEqual(
      new Set(Object.keys(reasons)),
    );
    const manual = readFileSync("docs/reference/health.md", "utf8");
    expect(Object.keys(reasons).filter((reason) => !manual.includes(`\`${reason}\``))).toEqual([]);
  });
});

describe.concurrent("the exit status of status", () => {
  it.each([
    [undefined, 0, 0],
    ["Issuing", 0, 0],
    ["IssuerNotFound", 0, 1],
    ["Expired", 1, 1],
  ])("is, for %s, %i, and %i with --strict", async (reason, plain, strict) => {
    const { namespace } = cases.find((each) => each.reason === reason);
    const status = async (...flags) => (await folder.command("status", "-n", namespace, ...flags)).status;
    expect([await status(), await status("--strict")]).toEqual([plain, strict]);
  });
});
