import { beforeAll, describe, expect, it } from "vitest";
import { Challenge } from "../../src/api/acme/challenge.js";
import { Lease } from "../../src/api/kubernetes/core.js";
import { caIssuer, certificate, issuer, tenant, tlsSecret } from "../certificates/objects.js";
import { ingress } from "../harness/haproxy.js";
import {
  certloom,
  eventually,
  makeCA,
  makeCertificate,
  objectsIn,
  startCluster,
  startOperator,
} from "../harness/index.js";

const LEASE = { namespace: "kube-system", name: "cert-manager-controller" };

let cluster;
let ca;

/** CRDs that a Helm release owns, and that check nothing: cert-manager leaves that to its webhook. */
async function formerCrds() {
  const crds = objectsIn((await certloom(["crds"])).stdout).filter(({ spec }) =>
    spec.group?.endsWith("cert-manager.io"),
  );
  for (const { metadata, spec } of crds) {
    if (spec.names.kind === "Issuer") {
      metadata.annotations = {
        "meta.helm.sh/release-name": "cert-manager",
        "helm.sh/resource-policy": "keep",
      };
    }
    spec.versions[0].schema.openAPIV3Schema = {
      type: "object",
      "x-kubernetes-preserve-unknown-fields": true,
    };
    spec.versions[0].selectableFields = undefined;
  }
  return crds;
}

const issued = async (name, options = {}) =>
  tlsSecret(
    name,
    await makeCertificate({ subject: "/", altNames: [`DNS:${name}.test`], issuer: ca, days: 90, ...options }),
  );

const migrate = (...flags) => certloom(["migrate", "--kubeconfig", cluster.kubeconfig, ...flags]);

function holdLease(holderIdentity, { seconds = 600, at = new Date() } = {}) {
  const spec = {
    holderIdentity,
    leaseDurationSeconds: seconds,
    renewTime: at.toISOString().replace("Z", "000Z"),
  };
  return cluster.apply({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: LEASE, spec });
}

beforeAll(async () => {
  [cluster, ca] = await Promise.all([formerCrds().then((crds) => startCluster({ crds })), makeCA()]);
});

describe("certloom migrate", () => {
  it("finds nothing in the way of a Certificate whose Secret is in order", async () => {
    await tenant(cluster, [...caIssuer(ca), await issued("fine"), certificate("fine")]);
    const { status, stdout } = await migrate();
    expect(stdout).toContain("1 of 1 Certificate would be taken over without a new issuance");
    expect(status).toBe(0);
  });

  it("reports each re-issue, refusal and leftover, writes nothing, and agrees with the operator", async () => {
    const acme = { server: "https://acme.test/dir", privateKeySecretRef: { name: "account" } };
    const route = ingress("shop", { "shop.test": "shop" }, { tls: "shop" });
    Object.assign(route.metadata.annotations, {
      "cert-manager.io/issuer": "ca",
      "cert-manager.io/duration": "90 days",
      "cert-manager.io/colour": "red",
    });
    const team = await tenant(cluster, [
      ...caIssuer(ca),
      ...(await Promise.all([issued("kept"), issued("renamed", { altNames: ["DNS:old.test"] })])),
      certificate("kept", { flavour: "mint" }),
      certificate("renamed"),
      certificate("wrong", { duration: "soon" }),
      certificate("stranded", { issuerRef: { name: "venafi" } }),
      issuer("venafi", { venafi: { zone: "z", cloud: { apiTokenSecretRef: { name: "token" } } } }),
      issuer("hooked", {
        acme: {
          ...acme,
          solvers: [
            { dns01: { webhook: { groupName: "dns.test", solverName: "s" } } },
            { dns01: { route53: { region: "eu-west-1" } } },
            {
              dns01: {
                azureDNS: { subscriptionID: "s", resourceGroupName: "g", environment: "AzureGermanCloud" },
              },
            },
          ],
        },
      }),
      issuer("elsewhere", { ca: { secretName: "root" } }, "ClusterIssuer"),
      route,
      {
        apiVersion: "admissionregistration.k8s.io/v1",
        kind: "ValidatingWebhookConfiguration",
        metadata: { name: "cert-manager-webhook" },
        webhooks: [
          {
            name: "webhook.cert-manager.io",
            admissionReviewVersions: ["v1"],
            sideEffects: "None",
            clientConfig: { service: { namespace: "cert-manager", name: "absent" } },
            rules: [
              {
                apiGroups: ["cert-manager.io"],
                apiVersions: ["v1"],
                operations: ["CREATE"],
                resources: ["clusterissuers"],
              },
            ],
          },
        ],
      },
    ]);
    const open = { apiVersion: "acme.cert-manager.io/v1", kind: "Challenge", metadata: { name: "open" } };
    await cluster.apply(open, "default");
    const presented = { status: { presented: true } };
    await cluster.store.patch(Challenge, { namespace: "default", name: "open" }, presented, {
      subresource: "status",
    });
    await holdLease("cert-manager-0");

    let outcome;
    expect(
      await cluster.writesDuring(async () => {
        outcome = await migrate("-o", "json");
      }),
    ).toEqual({});
    const lines = JSON.parse(outcome.stdout).findings.map(
      ({ effect, kind, object, message }) => `${effect} ${kind} ${object.split("/").at(-1)}: ${message}`,
    );
    expect(lines).toEqual(
      [
        /^ignore Certificate kept: spec.flavour/,
        /^reissue Certificate renamed: SecretMismatch: .*dnsNames/,
        /^refuse Certificate stranded: Its Issuer .*venafi would be refused/,
        /^refuse Certificate wrong: spec.duration/,
        /^prepare Challenge open: Let cert-manager finish it/,
        /^prepare ClusterIssuer elsewhere: Its key, the Secret root, is not in cert-manager/,
        /^prepare CustomResourceDefinition issuers.cert-manager.io: Detach it from the Helm release/,
        /^refuse Ingress shop: .*cert-manager.io\/duration/,
        /^ignore Ingress shop: .*cert-manager.io\/colour/,
        /^prepare Issuer hooked: Add dns.test to operator.dnsWebhookGroups/,
        /^prepare Issuer hooked: spec.acme.solvers\[1\] uses cert-manager's own cloud identity/,
        /^refuse Issuer hooked: spec.acme.solvers\[2\].*AzureGermanCloud has closed/,
        /^prepare Issuer hooked: spec.acme.solvers\[2\] uses cert-manager's own cloud identity/,
        /^refuse Issuer venafi: spec.venafi/,
        /^prepare Lease cert-manager-controller: Stop cert-manager/,
        /^prepare ValidatingWebhookConfiguration cert-manager-webhook/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect(outcome.status).toBe(1);

    await cluster.kubectl(["delete", "issuer/hooked", "certificate/stranded", "-n", team.namespace]);
    await cluster.store.delete(Lease, LEASE);
    const operator = await startOperator(cluster, ["--namespace", team.namespace]);
    await Promise.all([team.ready("kept"), team.ready("renamed", 1)]);
    await operator.stop();
    expect((await team.requests()).map(({ metadata }) => metadata.name)).toEqual(["renamed-1"]);
  });

  it("finds the rights that others gave to cert-manager, and the copies that other tools keep", async () => {
    const original = await issued("shared");
    const source = await tenant(cluster, [...caIssuer(ca), original, certificate("shared")]);
    const copy = (name, metadata, data = original.data) => ({
      ...original,
      metadata: { name, ...metadata },
      data,
    });
    const binding = (name, accounts, labels = {}) => ({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "RoleBinding",
      metadata: { name, labels },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
      subjects: accounts.map((name) => ({ kind: "ServiceAccount", namespace: "cert-manager", name })),
    });
    const reflects = { "reflector.v1.k8s.emberstack.com/reflects": `${source.namespace}/shared` };
    const team = await tenant(cluster, [
      copy("by-script"),
      copy("stale", { annotations: reflects }, (await issued("older")).data),
      copy("ours", { labels: { "certloom.dev/copied-by": "certloom" } }),
      await issued("unrelated"),
      binding("its-own", ["cm"], {
        "app.kubernetes.io/name": "cert-manager",
        "app.kubernetes.io/component": "controller",
      }),
      binding("vault-token", ["cm"]),
      binding("done", ["cm", "certloom"]),
      binding("other", ["somebody"]),
    ]);

    const { findings } = JSON.parse((await migrate("-o", "json")).stdout);
    expect(
      findings.filter(({ object }) => object.startsWith(`${team.namespace}/`)).map(({ message }) => message),
    ).toEqual([
      expect.stringMatching(/the Role vault-token to .* cert-manager:cm. Add cert-manager:certloom/),
      expect.stringContaining(`copy of ${source.namespace}/shared by another tool`),
      expect.stringContaining(`copy of ${source.namespace}/shared by Reflector`),
    ]);
  });

  it("says so, and does not wait, when it may not read", async () => {
    const { status, stderr } = await certloom([
      "migrate",
      "--kubeconfig",
      await cluster.userKubeconfig("nobody"),
    ]);
    expect(stderr).toMatch(/forbidden/i);
    expect(status).toBe(1);
  });
});

describe("certloom run beside cert-manager", () => {
  const waits = (operator, times) =>
    operator.until(() => operator.output.split("cert-manager holds its Lease").length > times);

  it("waits while it holds its Lease, takes over when it lets go, and yields when it comes back", async () => {
    const team = await tenant(cluster, [...caIssuer(ca), certificate("first")]);
    await holdLease("cert-manager-0");
    const operator = await startOperator(cluster, ["--namespace", team.namespace], { leaderElect: true });
    await waits(operator, 1);
    expect(await operator.metrics()).toContain("certloom_leader 0");
    expect((await team.get("first")).status).toBeUndefined();

    await holdLease("");
    await team.ready("first", 1);

    await holdLease("cert-manager-1");
    await waits(operator, 2);
    const own = { namespace: team.namespace, name: "certloom" };
    await eventually(async () => !(await cluster.store.get(Lease, own)).spec.holderIdentity);
    await team.apply(certificate("second"));

    // It dies without letting go, so its Lease has to run out.
    await holdLease("cert-manager-1", { seconds: 3 });
    expect((await team.get("second")).status).toBeUndefined();
    await team.ready("second", 1);
    expect((await operator.stop()).status).toBe(0);
  });

  it.each([
    ["ran out long ago", [], new Date(0), /started/],
    [
      "it may not read",
      ["--cert-manager-lease=default/other"],
      new Date(),
      /may not read cert-manager's Lease/,
    ],
  ])("does not wait for a Lease that %s", async (_what, flags, at, said) => {
    const team = await tenant(cluster, [...caIssuer(ca), certificate("web")]);
    await holdLease("cert-manager-0", { at });
    const operator = await startOperator(cluster, ["--namespace", team.namespace, ...flags]);
    await team.ready("web", 1);
    await operator.stop();
    expect(operator.output).toMatch(said);
    expect(operator.output).not.toContain("holds its Lease");
  });
});
