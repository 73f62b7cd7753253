import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { manualClock } from "../../test/harness/manual-clock.js";
import { allowing, policy } from "../../test/policy/objects.js";
import { Certificate } from "../api/cert-manager/certificate.js";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { conditionOf } from "../api/condition.js";
import { base64, Namespace } from "../api/kubernetes/core.js";
import { decisionPatch, POLICY_REASON } from "../api/policy/approval.js";
import { CertificateRequestPolicy } from "../api/policy/certificate-request-policy.js";
import { buildNames, createRequest, generateKey, keySpec, subjectFromFields } from "../pki/index.js";
import { createLog } from "../runtime/log.js";
import { Runtime } from "../runtime/runtime.js";
import { openFolderStore } from "../store/folder/folder-store.js";
import { SECOND } from "../time/clock.js";
import { addCertificatePolicyController } from "./certificates.js";
import { Reviewer } from "./reviewer.js";

const WEB = { namespace: "shop", name: "web" };
const issuerRef = { name: "ca" };
const csr = createRequest(
  { subject: subjectFromFields({ commonName: "web" }), names: buildNames({}), usages: [], isCA: false },
  await generateKey(keySpec({ algorithm: "ECDSA" })),
);

/** Stores the Certificate `web` as issued, with a request that the policy `second` approved. */
async function addIssuedCertificate(store) {
  const spec = { secretName: "web", dnsNames: ["web.test"], issuerRef };
  const { apiVersion, kind, metadata } = await store.create(Certificate, { metadata: WEB, spec });
  const status = { notAfter: "2099-01-01T00:00:00Z", revision: 1 };
  await store.patch(Certificate, WEB, { status }, { subresource: "status" });

  const ownerReferences = [{ apiVersion, kind, name: "web", uid: metadata.uid, controller: true }];
  const request = await store.create(CertificateRequest, {
    metadata: { namespace: "shop", name: "web-1", ownerReferences },
    spec: { request: base64(csr), issuerRef },
  });
  const by = { kind: "policy", policies: ["second"] };
  const patch = decisionPatch(
    request,
    { type: "Approved", reason: POLICY_REASON, message: "", by },
    new Date(),
  );
  await store.patch(CertificateRequest, request.metadata, patch, { subresource: "status" });
}

/** Runs the controller on two policies that both allow `web`. `asked` has the policy of each access review. */
async function start({ mayUse, reportOnly = false }) {
  const state = mkdtempSync(join(tmpdir(), "policy-"));
  const log = createLog("silent");
  const kinds = [Certificate, CertificateRequest, CertificateRequestPolicy, Namespace];
  const store = await openFolderStore({ state, kinds, log, watch: false });
  for (const name of ["first", "second"])
    await store.create(CertificateRequestPolicy, policy(name, allowing("*")));
  await addIssuedCertificate(store);

  const asked = [];
  vi.spyOn(store, "call").mockImplementation(async (_, { spec }) => {
    if (spec) asked.push(spec.resourceAttributes.name);
    return { status: { allowed: mayUse() } };
  });
  const clock = manualClock();
  const runtime = new Runtime({ store, log, clock });
  const options = { checkRights: true, requirePolicy: true, reportOnly };
  addCertificatePolicyController(runtime, new Reviewer(runtime, options), options);

  const stop = new AbortController();
  const running = runtime.run(stop.signal);
  onTestFinished(async () => {
    stop.abort();
    await running;
    await store.close();
    rmSync(state, { recursive: true });
  });
  return {
    asked,
    warning: async () => conditionOf(await store.get(Certificate, WEB), "RenewalDenied"),
    async pass(milliseconds) {
      await runtime.settled(stop.signal);
      clock.advance(milliseconds);
      await runtime.settled(stop.signal);
    },
  };
}

it("judges a renewal first by the policy that approved the Certificate before", async () => {
  const { asked, pass, warning } = await start({ mayUse: () => true });
  await pass(SECOND);
  expect(new Set(asked)).toEqual(new Set(["second"]));
  expect(await warning()).toBeUndefined();
});

it("asks about a missing grant once a minute, and then ends its warning", async () => {
  let isGranted = false;
  const { pass, warning } = await start({ mayUse: () => isGranted });
  await pass(SECOND);
  isGranted = true;
  await pass(30 * SECOND);
  expect(await warning()).toMatchObject({ reason: "PolicyNotUsable" });
  await pass(31 * SECOND);
  expect(await warning()).toBeUndefined();
});

it("judges no renewal while policies only report", async () => {
  const { asked, pass } = await start({ mayUse: () => false, reportOnly: true });
  await pass(SECOND);
  expect(asked).toEqual([]);
});
