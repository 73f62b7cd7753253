import { beforeAll, expect, it } from "vitest";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { conditionOf } from "../../src/api/condition.js";
import { decisionOn, policyWaitOf } from "../../src/api/policy/approval.js";
import { CertificateRequestPolicy } from "../../src/api/policy/certificate-request-policy.js";
import { caIssuer, certificate, tenant } from "../certificates/objects.js";
import {
  certloom,
  eventually,
  makeCA,
  OPERATOR_USER,
  startCluster,
  startOperator,
} from "../harness/index.js";
import { allowing, OWN_NAMES, policy, useOf } from "./objects.js";

let cluster;
let operator;
let issuer;
/** A request that the operator made, for its CSR. */
let sample;

beforeAll(async () => {
  cluster = await startCluster({
    apiServerFlags: [
      "--feature-gates=MutatingAdmissionPolicy=true",
      "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ],
  });
  issuer = caIssuer(await makeCA({ subject: "/CN=Root" }));
  operator = await startOperator(cluster);
});

const selecting = (namespace) => ({ selector: { namespace: { matchNames: [namespace] } } });
const requestIn = (namespace, name) => cluster.store.get(CertificateRequest, { namespace, name });
const waitReason = (namespace, name, reason) =>
  eventually(async () => expect(policyWaitOf(await requestIn(namespace, name))?.reason).toBe(reason));

/** Creates a request as a user who may do only that. */
async function requestAs(user, namespace, name) {
  const rule = { apiGroups: ["cert-manager.io"], resources: ["certificaterequests"], verbs: ["create"] };
  await cluster.grant(user, [rule], namespace);
  const { apiVersion, kind, spec } = sample;
  const object = {
    apiVersion,
    kind,
    metadata: { namespace, name },
    spec: { issuerRef: spec.issuerRef, request: spec.request },
  };
  await cluster.kubectl(["create", "--as", user, "--validate=false", "-f", "-"], object);
}

it("with no policy approves all, and names the operator as the requester", async () => {
  const web = await tenant(cluster, [...issuer, certificate("web")]);
  await web.ready("web");
  [sample] = await web.requests();
  expect(sample.spec).toMatchObject({
    username: OPERATOR_USER,
    groups: expect.arrayContaining(["system:authenticated"]),
  });
  expect(decisionOn(sample)).toMatchObject({ type: "Approved", reason: "cert-manager.io" });
});

it("holds a request until a policy selects it, is Ready, and may be used", async () => {
  const spec = { ...allowing("*.test"), selector: { namespace: { matchLabels: { team: "a" } } } };
  await cluster.apply(policy("team", { ...spec, plugins: { rego: {} } }));
  await eventually(async () => {
    const ready = conditionOf(await cluster.store.get(CertificateRequestPolicy, { name: "team" }), "Ready");
    expect(ready).toMatchObject({
      status: "False",
      message: expect.stringContaining("spec.plugins names rego"),
    });
  });
  const web = await tenant(cluster, [...issuer, certificate("web")]);
  await waitReason(web.namespace, "web-1", "NoPolicy");
  await cluster.namespace(web.namespace, { team: "a" });
  await waitReason(web.namespace, "web-1", "PolicyNotUsable");
  await cluster.grant(OPERATOR_USER, [useOf("team")], web.namespace);
  await waitReason(web.namespace, "web-1", "PolicyNotReady");
  await cluster.apply(policy("team", spec));

  await web.ready("web");
  expect(decisionOn(await requestIn(web.namespace, "web-1")).by).toEqual({
    kind: "policy",
    policies: ["team"],
  });

  await cluster.apply(policy("team", { ...spec, ...allowing("other.test") }));
  expect((await web.condition("web", "RenewalDenied", "Denied")).message).toContain('"web.test"');
});

it("counts an unnamed requester only as logged in, and names it where the cluster can", async () => {
  const { namespace } = await tenant(cluster, issuer);
  await cluster.apply(policy("alice", { ...allowing("*.test"), ...selecting(namespace) }));
  await cluster.grant("alice", [useOf("alice")], namespace);
  await requestAs("alice", namespace, "unnamed");
  await waitReason(namespace, "unnamed", "PolicyNotUsable");

  await cluster.apply(
    (await certloom(["crds", "--mutating-policy", "v1beta1"])).stdout.split("---\n").slice(-2),
  );
  let tries = 0;
  const name = await eventually(async () => {
    const each = `named-${++tries}`;
    await requestAs("alice", namespace, each);
    return (await requestIn(namespace, each)).spec.username === "alice" && each;
  });
  await eventually(async () => decisionOn(await requestIn(namespace, name))?.type === "Approved");
});

it("approve records the user who ran it, and nobody can record another", async () => {
  const web = await tenant(cluster, [...issuer, certificate("web")]);
  await waitReason(web.namespace, "web-1", "NoPolicy");
  await cluster.grant("bob", [
    { apiGroups: ["cert-manager.io"], resources: ["signers"], verbs: ["approve"] },
    {
      apiGroups: ["cert-manager.io"],
      resources: ["certificaterequests", "certificaterequests/status"],
      verbs: ["get", "patch"],
    },
  ]);
  const conditions = [
    { type: "Approved", status: "True", reason: "Manual" },
    { type: "certloom.dev/DecidedBy", status: "True", reason: "user:alice" },
  ];
  const forged = web.patch(
    CertificateRequest,
    "web-1",
    { status: { conditions } },
    { subresource: "status" },
  );
  await expect(forged).rejects.toThrow("may name no other user");

  const kubeconfig = await cluster.userKubeconfig("bob");
  const { status, stderr } = await certloom([
    "approve",
    "web-1",
    "-n",
    web.namespace,
    "--kubeconfig",
    kubeconfig,
  ]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringContaining("web.test") });
  await web.ready("web");
  expect(decisionOn(await requestIn(web.namespace, "web-1")).by).toEqual({ kind: "user", username: "bob" });
});

it("an operator that may not list policies approves nothing where they have been in use", async () => {
  const web = await tenant(cluster, [...issuer, certificate("web")]);
  await waitReason(web.namespace, "web-1", "NoPolicy");
  await cluster.grant("blind", [
    { apiGroups: ["cert-manager.io"], resources: ["signers"], verbs: ["approve"] },
    { apiGroups: ["cert-manager.io"], resources: ["*"], verbs: ["list", "watch", "patch"] },
  ]);
  await operator.stop();
  const kubeconfig = await cluster.userKubeconfig("blind");
  const blind = await startOperator(cluster, ["--controllers=certificaterequests-approver"], { kubeconfig });
  await waitReason(web.namespace, "web-1", "PoliciesNotLoaded");
  await blind.stop();
  operator = await startOperator(cluster);
});

it("the shipped policy denies another team's name and a CA, and migrate says so too", async () => {
  await cluster.apply(OWN_NAMES);
  const shop = await tenant(cluster, issuer);
  const dnsNames = [`web.${shop.namespace}.svc`];
  await shop.apply([
    certificate("own", { dnsNames }),
    certificate("foreign", { dnsNames: ["web.bank.svc"] }),
    certificate("sub", { dnsNames, isCA: true }),
  ]);
  await shop.ready("own");
  expect((await shop.condition("foreign", "Issuing", "Denied")).message).toMatch(
    /own-names: spec\.allowed\.dnsNames.*"web\.bank\.svc"/,
  );
  expect((await shop.condition("sub", "Issuing", "Denied")).message).toContain("spec.allowed.isCA");

  const { stdout } = await certloom(["migrate", "--kubeconfig", cluster.kubeconfig]);
  expect(stdout).toMatch(/foreign.*web\.bank\.svc/s);
  expect(stdout).not.toContain(`${shop.namespace}/own`);
});
