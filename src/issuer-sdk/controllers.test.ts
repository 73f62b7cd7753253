import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { manualClock } from "../../test/harness/manual-clock.js";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { conditionOf } from "../api/condition.js";
import { base64, ConfigMap, Secret } from "../api/kubernetes/core.js";
import { buildNames, createRequest, generateKey, keySpec, subjectFromFields } from "../pki/index.js";
import { createLog } from "../runtime/log.js";
import { Runtime } from "../runtime/runtime.js";
import { openFolderStore } from "../store/folder/folder-store.js";
import { StoreError } from "../store/store-error.js";
import { DAY, HOUR, MINUTE, SECOND } from "../time/clock.js";
import { addIssuerControllers } from "./controllers.js";
import {
  defineIssuerKinds,
  IssuerError,
  PendingError,
  PermanentError,
  RetryableError,
  runIssuer,
  z,
} from "./index.js";
import { JointApprovals } from "./joint-approvals.js";

const group = "ca.example.test";
const kinds = defineIssuerKinds({
  group,
  kind: "TestIssuer",
  clusterKind: "TestClusterIssuer",
  spec: z.object({ profile: z.string().default("web") }),
  status: { account: z.string() },
});
const [TestIssuer, TestClusterIssuer] = kinds;
const signed = { chain: "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n", ca: "root" };
const csr = createRequest(
  { subject: subjectFromFields({ commonName: "web" }), names: buildNames({}), usages: [], isCA: false },
  await generateKey(keySpec({ algorithm: "ECDSA" })),
);
const at = (name) => ({ namespace: "shop", name });
const eventually = (attempt) => vi.waitFor(attempt, { timeout: 60_000, interval: 5 });
const failing = (error) => async () => Promise.reject(error);

async function start(options = {}) {
  const state = mkdtempSync(join(tmpdir(), "issuer-sdk-"));
  const log = createLog("silent");
  const all = [...kinds, CertificateRequest, Secret, ConfigMap];
  const store = await openFolderStore({ state, kinds: all, log, watch: false });
  const clock = manualClock();
  const events = { normal: vi.fn(), warning: vi.fn() };
  const check = vi.fn(options.check ?? (async () => {}));
  const sign = vi.fn(options.sign ?? (async () => signed));
  const runtime = new Runtime({ store, log, clock });
  const approvals = new JointApprovals(runtime);
  const joint = { offers: approvals, signsInMemory: async () => options.inMemory };
  addIssuerControllers(runtime, { kinds, events, ...options, check, sign }, { cluster: false, joint });

  const stop = new AbortController();
  const running = runtime.run(stop.signal);
  onTestFinished(async () => {
    stop.abort();
    await running;
    await store.close();
    rmSync(state, { recursive: true });
  });

  const settled = () => runtime.settled(stop.signal);
  const setCondition = (kind, name, type) =>
    store.apply(
      kind,
      at(name),
      { status: { conditions: [{ type, status: "True", reason: "Test" }] } },
      { fieldOwner: "test", subresource: "status" },
    );
  return {
    ...{ store, approvals, clock, events, check, sign, settled, setCondition },
    addIssuer: (name = "ca") => store.create(TestIssuer, { metadata: at(name), spec: {} }),
    async addRequest(name = "web", { decision = "Approved", issuerRef = {} } = {}) {
      const spec = {
        request: base64(csr),
        issuerRef: { group, kind: "TestIssuer", name: "ca", ...issuerRef },
      };
      await store.create(CertificateRequest, { metadata: at(name), spec });
      if (decision) await setCondition(CertificateRequest, name, decision);
    },
    reaches: (kind, name, expected) =>
      eventually(async () => {
        const object = await store.get(kind, at(name));
        expect(conditionOf(object, "Ready")).toMatchObject(expected);
        return object;
      }),
    async pass(milliseconds) {
      await settled();
      clock.advance(milliseconds);
      await settled();
    },
  };
}

/** An issuer `ca` and an approved request `web`. */
async function startWithRequest(options) {
  const world = await start(options);
  await world.addIssuer();
  await world.addRequest();
  return world;
}

describe("a request", () => {
  it("is signed once, with the defaults of the request and of the issuer filled in", async () => {
    const { reaches, sign, pass } = await startWithRequest();
    const { status } = await reaches(CertificateRequest, "web", { status: "True", reason: "Issued" });
    await pass(DAY);

    expect(status).toMatchObject({ certificate: base64(signed.chain), ca: base64("root") });
    expect(sign).toHaveBeenCalledOnce();
    expect(sign.mock.calls[0]).toMatchObject([
      { csr, duration: 90 * DAY, isCA: false },
      { spec: { profile: "web" } },
      { namespace: "shop" },
    ]);
  });

  it("waits for approval, says so in time, and wakes when it comes", async () => {
    const { addIssuer, addRequest, reaches, setCondition, sign, pass } = await start();
    await addIssuer();
    await addRequest("web", { decision: null });
    await pass(HOUR);
    await reaches(CertificateRequest, "web", {
      reason: "Pending",
      message: expect.stringMatching(/approval/),
    });
    expect(sign).not.toHaveBeenCalled();

    await setCondition(CertificateRequest, "web", "Approved");
    await reaches(CertificateRequest, "web", { status: "True" });
  });

  it("that is only denied gets Ready=False, a failure time and a warning, and is never signed", async () => {
    const { addIssuer, addRequest, reaches, events, sign, pass } = await start();
    await addIssuer();
    await addRequest("web", { decision: "Denied" });
    const { status } = await reaches(CertificateRequest, "web", { status: "False", reason: "Denied" });
    await pass(DAY);

    expect(status.failureTime).toMatch(/Z$/);
    expect(events.warning).toHaveBeenCalledExactlyOnceWith(expect.anything(), "Denied", expect.any(String));
    expect(sign).not.toHaveBeenCalled();
  });

  it("waits for its issuer to exist, and to be Ready at its current generation", async () => {
    const { addIssuer, addRequest, reaches, store, check, sign } = await start();
    await addRequest("first");
    await reaches(CertificateRequest, "first", { message: 'TestIssuer "ca" was not found' });
    await addIssuer();
    await reaches(CertificateRequest, "first", { status: "True" });

    let finishCheck;
    check.mockImplementation(() => new Promise((resolve) => (finishCheck = resolve)));
    await store.patch(TestIssuer, at("ca"), { spec: { profile: "mail" } });
    await eventually(() => expect(finishCheck).toBeDefined());
    await addRequest("second");
    await reaches(CertificateRequest, "second", { message: expect.stringMatching(/not been checked/) });
    finishCheck();
    await reaches(CertificateRequest, "second", { status: "True" });
    expect(sign.mock.lastCall[1].spec.profile).toBe("mail");
  });

  it("is not signed again when its status write fails", async () => {
    const { addIssuer, addRequest, reaches, store, sign, clock } = await start();
    await addIssuer();
    sign.mockImplementation(async () => {
      vi.spyOn(store, "apply").mockRejectedValueOnce(new StoreError("Unavailable", "down"));
      return signed;
    });
    await addRequest();
    await eventually(async () => {
      clock.advance(100);
      expect((await store.get(CertificateRequest, at("web"))).status.certificate).toBeDefined();
    });
    await reaches(CertificateRequest, "web", { status: "True" });
    expect(sign).toHaveBeenCalledOnce();
  });

  it("for a cluster-scoped issuer uses the cluster resource namespace", async () => {
    const { store, addRequest, reaches, sign } = await start({
      clusterResourceNamespace: "pki",
      setCA: false,
    });
    await store.create(TestClusterIssuer, { metadata: { name: "ca" }, spec: {} });
    await addRequest("web", { issuerRef: { kind: "TestClusterIssuer" } });
    const { status } = await reaches(CertificateRequest, "web", { status: "True" });
    expect(sign.mock.lastCall[2].namespace).toBe("pki");
    expect(status.ca).toBeUndefined();
  });

  it("is left alone if it is another group's, or it or its issuer is ignored", async () => {
    const isIgnored = ({ metadata }) => metadata.name === "ignored";
    const world = await startWithRequest({ ignoreRequest: isIgnored, ignoreIssuer: isIgnored });
    await world.addIssuer("ignored");
    await world.addRequest("ignored");
    await world.addRequest("foreign", { issuerRef: { group: "other.test" } });
    await world.addRequest("for-ignored", { issuerRef: { name: "ignored" } });
    await world.pass(HOUR);

    const objects = [
      ...(await world.store.list(CertificateRequest)),
      ...(await world.store.list(TestIssuer)),
    ];
    const touched = objects.filter((object) => conditionOf(object, "Ready"));
    expect(touched.map(({ metadata }) => metadata.name)).toEqual(["web", "ca"]);
  });
});

describe("an error from sign", () => {
  it("that is plain is retried until the longest time has passed", async () => {
    const { reaches, sign, pass } = await startWithRequest({
      sign: failing(new Error("busy")),
      maxRetryDuration: HOUR,
    });
    await pass(59 * MINUTE);
    await reaches(CertificateRequest, "web", { reason: "Pending", message: expect.stringMatching(/busy/) });
    expect(sign).toHaveBeenCalledTimes(2);

    await pass(MINUTE);
    const { status } = await reaches(CertificateRequest, "web", { reason: "Failed" });
    expect(status.failureTime).toBeDefined();
  });

  it("that is pending waits without limit, for the delay given", async () => {
    const error = new PendingError("queued", { retryAfter: DAY });
    const { reaches, sign, pass } = await startWithRequest({ sign: failing(error) });
    await pass(DAY - SECOND);
    expect(sign).toHaveBeenCalledOnce();
    await pass(365 * DAY);
    await reaches(CertificateRequest, "web", { reason: "Pending", message: "queued" });

    sign.mockResolvedValue(signed);
    await pass(DAY);
    await reaches(CertificateRequest, "web", { status: "True" });
  });

  it("that is pending and quiet shows nothing, and is tried again all the same", async () => {
    const error = new PendingError("queued", { retryAfter: MINUTE, quiet: true });
    const { store, sign, pass } = await startWithRequest({ sign: failing(error) });
    await eventually(() => expect(sign).toHaveBeenCalledOnce());
    await pass(MINUTE);
    expect(sign).toHaveBeenCalledTimes(2);
    expect(JSON.stringify(await store.get(CertificateRequest, at("web")))).not.toContain("queued");
  });

  it("that is permanent fails the request now and for good", async () => {
    const { reaches, sign, pass } = await startWithRequest({ sign: failing(new PermanentError("no")) });
    await reaches(CertificateRequest, "web", { status: "False", reason: "Failed", message: "no" });
    await pass(DAY);
    expect(sign).toHaveBeenCalledOnce();
  });

  it("that blames the issuer marks it not Ready, and has it checked again after a pause", async () => {
    const { reaches, sign, check, pass } = await startWithRequest({
      sign: failing(new IssuerError("locked")),
    });
    await reaches(TestIssuer, "ca", { status: "False", message: "locked" });
    await pass(0);
    expect([check.mock.calls.length, sign.mock.calls.length]).toEqual([1, 1]);

    sign.mockResolvedValue(signed);
    await pass(MINUTE);
    await reaches(CertificateRequest, "web", { status: "True" });
    expect(check).toHaveBeenCalledTimes(2);
  });

  it.each([RetryableError, PendingError, PermanentError, IssuerError])(
    "can carry a condition (%o)",
    async (Class) => {
      const condition = { type: "Ticket", status: "True", reason: "Opened", message: "T-1" };
      const { store } = await startWithRequest({ sign: failing(new Class("wait", { condition })) });
      await eventually(async () => {
        const request = await store.get(CertificateRequest, at("web"));
        expect(conditionOf(request, "Ticket")).toMatchObject(condition);
        expect(conditionOf(request, "Approved").status).toBe("True");
      });
    },
  );

  it("is made of an answer that holds no certificate", async () => {
    const { reaches } = await startWithRequest({ sign: async () => ({ chain: "" }) });
    await reaches(CertificateRequest, "web", { reason: "Failed", message: expect.stringMatching(/no PEM/) });
  });

  it("is made of a call that hangs, which holds up no other issuer", async () => {
    const signals = [];
    const { addIssuer, addRequest, reaches, clock } = await start({
      async sign(_request, issuer, { signal }) {
        if (issuer.metadata.name !== "hung") return signed;
        signals.push(signal);
        return new Promise(() => {});
      },
    });
    await addIssuer("hung");
    await addIssuer();
    await reaches(TestIssuer, "hung", { status: "True" });
    for (let n = 0; n < 40; n += 1) await addRequest(`stuck-${n}`, { issuerRef: { name: "hung" } });
    await addRequest();
    await reaches(CertificateRequest, "web", { status: "True" });
    expect(signals).toHaveLength(32);

    clock.advance(MINUTE);
    await reaches(CertificateRequest, "stuck-0", { message: expect.stringMatching(/no answer within 60s/) });
    expect(signals[0].aborted).toBe(true);
    await eventually(() => expect(signals).toHaveLength(40));
  });
});

describe("an issuer", () => {
  it("is checked again after a plain error, and keeps its own status fields meanwhile", async () => {
    const { addIssuer, reaches, check, pass, clock } = await start();
    check.mockResolvedValueOnce({ status: { account: "a1" }, checkAgainAt: new Date(+clock.now() + HOUR) });
    check.mockRejectedValueOnce(new Error("down"));
    await addIssuer();
    await reaches(TestIssuer, "ca", { status: "True", reason: "Checked", observedGeneration: 1 });

    await pass(HOUR);
    const { status } = await reaches(TestIssuer, "ca", {
      status: "False",
      reason: "Pending",
      message: "down",
    });
    expect(status.account).toBe("a1");
    await pass(SECOND);
    await reaches(TestIssuer, "ca", { status: "True" });
  });

  it("waits for a new generation after a permanent error", async () => {
    const { addIssuer, reaches, check, pass, store, setCondition } = await start();
    check.mockRejectedValueOnce(new PermanentError("no such profile"));
    await addIssuer();
    await reaches(TestIssuer, "ca", { status: "False", reason: "Failed" });
    await setCondition(TestIssuer, "ca", "Audited");
    await pass(DAY);
    expect(check).toHaveBeenCalledOnce();

    await store.patch(TestIssuer, at("ca"), { spec: { profile: "mail" } });
    const issuer = await reaches(TestIssuer, "ca", { status: "True", observedGeneration: 2 });
    expect(conditionOf(issuer, "Audited")).toBeDefined();
  });

  it("is checked again when a Secret that it read appears or changes, which is digested once", async () => {
    const digest = vi.fn((secret) => atob(secret.data.user));
    const read = async (context) => {
      const user = await context.secret("login", digest);
      if (!user) throw new Error("no login");
      return user;
    };
    const { reaches, store } = await startWithRequest({
      check: async (_issuer, context) => ({ reason: await read(context) }),
      sign: async (_request, _issuer, context) => (await read(context)) && signed,
    });
    await reaches(CertificateRequest, "web", { message: 'TestIssuer "ca" is not Ready: no login' });

    await store.create(Secret, { metadata: at("login"), data: { user: btoa("First") } });
    await reaches(CertificateRequest, "web", { status: "True" });
    await store.patch(Secret, at("login"), { data: { user: btoa("Second") } });
    await reaches(TestIssuer, "ca", { reason: "Second" });
    expect(digest).toHaveBeenCalledTimes(2);
  });
});

describe("the set-up", () => {
  it("has hooks whose watches and handles wake a pending request", async () => {
    const handles = new Map();
    let tickets;
    const { reaches, store, sign } = await startWithRequest({
      beforeSetup({ kind, watch }) {
        if (kind.kind === "CertificateRequest") tickets = watch(ConfigMap, ({ metadata }) => [metadata]);
      },
      afterSetup: (handle) => handles.set(handle.kind.kind, handle),
      sign: async ({ object }) => {
        throw new PendingError(tickets.get(object.metadata)?.data.state ?? "no ticket");
      },
    });
    await reaches(CertificateRequest, "web", { message: "no ticket" });
    await store.create(ConfigMap, { metadata: at("web"), data: { state: "open" } });
    await reaches(CertificateRequest, "web", { message: "open" });

    sign.mockResolvedValue(signed);
    handles.get("CertificateRequest").wake(at("web"));
    await reaches(CertificateRequest, "web", { status: "True" });
    expect([...handles.keys()]).toEqual(["TestIssuer", "TestClusterIssuer", "CertificateRequest"]);
  });

  it("signs no CertificateRequest when that controller is off", async () => {
    const { reaches, sign, pass } = await startWithRequest({ certificateRequests: false });
    await reaches(TestIssuer, "ca", { status: "True" });
    await pass(HOUR);
    expect(sign).not.toHaveBeenCalled();
  });

  it("refuses to run with both request controllers off", async () => {
    const off = { certificateRequests: false, certificateSigningRequests: false };
    await expect(runIssuer({ kinds, check() {}, sign() {}, ...off })).rejects.toThrow(/both off/);
  });

  it("refuses a kind whose name hides its scope", () => {
    const definition = { group, clusterKind: "GlobalIssuer", spec: z.object({}) };
    expect(() => defineIssuerKinds(definition)).toThrow(/must have "Cluster"/);
  });
});

describe("an approval of this process", () => {
  const approval = { type: "Approved", reason: "Test", message: "Fine" };

  /** An issuer that has had one request approved, and the condition types that each later status write has. */
  async function afterFirstApproval(options) {
    const world = await start(options);
    const approve = async (name) => {
      await world.addRequest(name, { decision: null });
      await world.settled();
      await world.approvals.record(await world.store.get(CertificateRequest, at(name)), approval);
    };
    const patch = vi.spyOn(world.store, "patch");
    const written = () =>
      patch.mock.calls.map(([, , { status }]) => status.conditions.map(({ type }) => type).sort());
    await world.addIssuer();
    await approve("first");
    await world.reaches(CertificateRequest, "first", { reason: "Issued" });
    expect(patch.mock.calls[0][2].status.certificate).toBeUndefined();
    patch.mockClear();
    world.sign.mockClear();
    return { ...world, approve, patch, written };
  }

  it("is written with the answer, once the store has taken one for that issuer", async () => {
    const { approve, written, reaches, sign, patch } = await afterFirstApproval({ inMemory: true });
    await approve("web");
    await reaches(CertificateRequest, "web", { reason: "Issued" });
    expect(written()).toEqual([["Approved", "Ready"]]);
    expect(patch.mock.calls[0][2].status.certificate).toBe(base64(signed.chain));
    expect(conditionOf(sign.mock.calls[0][0].object, "Approved")).toMatchObject({ reason: "Test" });
  });

  it("is stored before an issuer with a key elsewhere is asked", async () => {
    const { approve, reaches, sign, store } = await afterFirstApproval({ inMemory: false });
    sign.mockImplementation(async () => {
      expect(conditionOf(await store.get(CertificateRequest, at("web")), "Approved")).toBeDefined();
      return signed;
    });
    await approve("web");
    await reaches(CertificateRequest, "web", { reason: "Issued" });
    expect(sign).toHaveBeenCalledOnce();
  });

  it("loses to a denial that comes while the request is signed, and the signature is not stored", async () => {
    const { approve, reaches, sign, setCondition } = await afterFirstApproval({ inMemory: true });
    sign.mockImplementation(() => setCondition(CertificateRequest, "web", "Denied").then(() => signed));
    await expect(approve("web")).rejects.toMatchObject({ reason: "Conflict" });
    const { status } = await reaches(CertificateRequest, "web", { reason: "Denied" });
    expect(status.certificate).toBeUndefined();
  });

  it("loses to a denial that the store has just before the write, and the signature is not stored", async () => {
    const { approve, reaches, store, patch, setCondition } = await afterFirstApproval({ inMemory: true });
    patch.mockImplementationOnce(async (...write) => {
      await setCondition(CertificateRequest, "web", "Denied");
      return await store.patch(...write);
    });
    await expect(approve("web")).rejects.toMatchObject({ reason: "Conflict" });
    expect(patch.mock.calls[0][2].status.certificate).toBe(base64(signed.chain));
    const { status } = await reaches(CertificateRequest, "web", { reason: "Denied" });
    expect(status.certificate).toBeUndefined();
  });

  it("is not signed for again once the store refuses it, and a later approval gets a new signature", async () => {
    const { approve, reaches, sign, patch, setCondition } = await afterFirstApproval({ inMemory: true });
    sign.mockResolvedValueOnce({ chain: `${signed.chain}refused` });
    patch.mockRejectedValue(new StoreError("Forbidden", "may not approve"));
    await expect(approve("web")).rejects.toThrow("may not approve");
    await expect(approve("next")).rejects.toThrow("may not approve");
    expect(sign).toHaveBeenCalledOnce();

    await setCondition(CertificateRequest, "web", "Approved");
    const { status } = await reaches(CertificateRequest, "web", { reason: "Issued" });
    expect(status.certificate).toBe(base64(signed.chain));
  });

  it("is stored alone when signing fails", async () => {
    const { approve, reaches, sign } = await afterFirstApproval({ inMemory: true });
    sign.mockImplementation(failing(new PermanentError("no such profile")));
    await approve("web");
    expect(
      conditionOf(await reaches(CertificateRequest, "web", { reason: "Failed" }), "Approved"),
    ).toBeDefined();
  });
});
