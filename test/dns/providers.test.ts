import { createHash } from "node:crypto";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import type { Challenge } from "../../src/api/acme/challenge.js";
import type { Dns01Solver } from "../../src/api/acme/dns01.js";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { isTrue } from "../../src/api/condition.js";
import { ProviderSetupError, ThrottledError } from "../../src/issuers/acme/dns01/provider.js";
import { openProvider } from "../../src/issuers/acme/dns01/providers.js";
import { systemClock } from "../../src/time/clock.js";
import { certificate, issuer, type Setting, startSetting } from "../acme/setting.js";
import {
  type Cluster,
  eventually,
  type Manifest,
  startCluster,
  startOperator,
  tempFile,
} from "../harness/index.js";
import { acmeDns } from "./fakes/acme-dns.js";
import { azureDns } from "./fakes/azure-dns.js";
import { cloudDns } from "./fakes/cloud-dns.js";
import { cloudflare } from "./fakes/cloudflare.js";
import { digitalocean } from "./fakes/digitalocean.js";
import { route53, signerOf } from "./fakes/route53.js";
import { startWebhook, webhookSolver } from "./fakes/webhook.js";
import { formOf, login, type Request, type Subject, ZONE } from "./subject.js";

const fakes = { cloudflare, route53, cloudDns, azureDns, digitalocean, acmeDns };
type Name = keyof typeof fakes | "rfc2136" | "webhook";

const subjects = {} as Record<Name, Subject>;
let cluster: Cluster;
let setting: Setting;
let webhookRequests: Manifest[];

beforeAll(async () => {
  [cluster, setting] = await Promise.all([startCluster(), startSetting({ [ZONE]: "" })]);
  const { bind } = setting;
  webhookRequests = await startWebhook(cluster, bind);

  const inBind = {
    values: bind.txt,
    seed: (name: string, values: string[]) =>
      bind.update(...values.map((value) => `add ${name} 1 TXT ${value}`)),
  };
  const key = { tsigKeyName: "sha256", tsigAlgorithm: "HMACSHA256", tsigSecretSecretRef: login };
  subjects.rfc2136 = {
    ...inBind,
    solver: { rfc2136: { nameserver: bind.nameserver, ...key } },
    secret: bind.tsigSecret,
    stranger: { secret: "c3RyYW5nZXI=", refusal: "NOTAUTH" },
  };
  subjects.webhook = {
    ...inBind,
    solver: webhookSolver(),
    secret: "",
    stranger: { secret: "stranger", refusal: "no such account" },
  };

  // Whoever runs the tests may have cloud credentials and endpoints of their own.
  const foreign = /^(AWS|AZURE|GOOGLE|GCE|CLOUDSDK|MSI|IDENTITY|IMDS)_/i;
  for (const name of Object.keys(process.env)) if (foreign.test(name)) vi.stubEnv(name, undefined);
  for (const [name, start] of Object.entries(fakes)) {
    const subject = await start();
    subjects[name as Name] = subject;
    for (const [variable, value] of Object.entries(subject.env ?? {})) vi.stubEnv(variable, value);
  }
});

interface Options {
  secret?: string;
  solver?: Dns01Solver;
  ambient?: boolean;
  zone?: string;
}

let names = 0;
const newName = () => `_acme-challenge.n${++names}.${ZONE}`;
const digest = (seed: string) => createHash("sha256").update(seed).digest("base64url");
const [ours, theirs] = [digest("ours"), ["a", "b", "c", "d", "e"].map(digest)];

async function change(
  name: Name,
  action: "add" | "remove",
  at: string,
  value: string,
  options: Options = {},
) {
  const {
    secret = subjects[name].secret,
    solver = subjects[name].solver,
    ambient = false,
    zone = ZONE,
  } = options;
  const provider = await openProvider(solver, {
    namespace: "default",
    ambientCredentials: ambient,
    challenge: { spec: { dnsName: ZONE, issuerRef: { name: "acme" } } } as Challenge,
    store: cluster.store,
    clock: systemClock,
    signal: new AbortController().signal,
    secret: async () => secret,
  });
  await provider[action]({ name: at, value, zone: async () => zone });
  if (action === "add") await provider.published?.();
}

const valuesAt = async (name: Name, at: string) => (await subjects[name].values(at)).toSorted();

/** Adds a value at a new name, and gives the requests that the fake saw for it. */
async function requestsFor(name: Name, options: Options): Promise<Request[]> {
  const { requests = [] } = subjects[name].fake ?? {};
  const [before, at] = [requests.length, newName()];
  await change(name, "add", at, ours, options);
  expect(await valuesAt(name, at)).toContain(ours);
  return requests.slice(before);
}

const everyProvider = [...Object.keys(fakes), "rfc2136", "webhook"] as Name[];

describe.each(everyProvider)("%s", (name) => {
  it("holds the values of a wildcard and its apex together", async () => {
    const at = newName();
    const values = [digest("apex"), digest("wildcard")];
    for (const value of values) await change(name, "add", at, value);
    expect(await valuesAt(name, at)).toEqual(values.toSorted());
  });

  it("passes on the service's words for wrong credentials, and not the credentials", async () => {
    const { secret, refusal } = subjects[name].stranger;
    const solver = name === "webhook" ? webhookSolver(secret) : undefined;
    const error = await change(name, "add", newName(), ours, { secret, solver }).catch((error) => error);
    expect(error.message).toContain(refusal);
    expect(error.message).not.toMatch(/stranger|PRIVATE KEY|c3RyYW5nZXI/i);
  });
});

describe.each(everyProvider.filter((name) => name !== "acmeDns"))("%s, which can delete,", (name) => {
  it.each([
    ["a name of its own", () => newName(), []],
    ["the apex, beside others' values", () => ZONE, theirs],
  ])("adds and removes only its value, however often it is asked, at %s", async (_, place, others) => {
    const at = place();
    if (others.length > 0) await subjects[name].seed?.(at, others);
    for (const _ of [1, 2]) await change(name, "add", at, ours);
    expect(await valuesAt(name, at)).toEqual([...others, ours].toSorted());
    for (const _ of [1, 2]) await change(name, "remove", at, ours);
    expect(await valuesAt(name, at)).toEqual(others.toSorted());
  });

  it.each([[[]], [[ours]]])(
    "loses nothing when several clusters change one name that holds %j",
    async (others) => {
      const at = newName();
      if (others.length > 0) await subjects[name].seed?.(at, others);
      await Promise.all(theirs.map((value) => change(name, "add", at, value)));
      expect(await valuesAt(name, at)).toEqual([...others, ...theirs].toSorted());

      const [kept = "", ...removed] = theirs;
      // One at a time, where a deletion may move a record from a page that is to come to one that was read.
      const paged = name === "cloudflare" || name === "digitalocean";
      if (paged) for (const value of removed) await change(name, "remove", at, value);
      else await Promise.all(removed.map((value) => change(name, "remove", at, value)));
      expect(await valuesAt(name, at)).toEqual([...others, kept].toSorted());
    },
  );

  it("fails for a zone that the service does not hold", async () => {
    const adding = change(name, "add", "_acme-challenge.elsewhere.test", ours, { zone: "elsewhere.test" });
    await expect(adding).rejects.toThrow(/elsewhere\.test|no such account/);
  });
});

it.each(Object.keys(fakes) as Name[])("%s waits as long as its rate limit says", async (name) => {
  const { fake, throttled } = subjects[name] as Required<Subject>;
  const started = Date.now();
  fake.override = throttled.reply();
  const error = await change(name, "add", newName(), ours).catch((error) => error);
  fake.override = undefined;

  expect(error).toBeInstanceOf(ThrottledError);
  expect(error.retryAt.getTime()).toBeGreaterThanOrEqual(started + throttled.seconds[0] * 1000);
  expect(error.retryAt.getTime()).toBeLessThanOrEqual(Date.now() + throttled.seconds[1] * 1000);
});

const role = "arn:aws:iam::111122223333:role/dns";
const azureZone = { subscriptionID: "sub", resourceGroupName: "group" };

/** Azure's library wants an https login host even for a managed identity, which never calls it. */
function withHttpsLoginHost(): void {
  const plain = process.env.AZURE_AUTHORITY_HOST;
  vi.stubEnv("AZURE_AUTHORITY_HOST", plain?.replace("http:", "https:"));
  onTestFinished(() => void vi.stubEnv("AZURE_AUTHORITY_HOST", plain));
}

describe("the operator's own credentials", () => {
  it.each<[Name, Dns01Solver]>([
    ["route53", { route53: { secretAccessKeySecretRef: { name: "" } } }],
    ["route53", { route53: { role } }],
    ["cloudDns", { cloudDNS: { project: "shop" } }],
    ["azureDns", { azureDNS: azureZone }],
    ["azureDns", { azureDNS: { ...azureZone, managedIdentity: { clientID: "client" } } }],
  ])("serve %s as %j only where they are allowed", async (name, solver) => {
    withHttpsLoginHost();
    const before = subjects[name].fake?.requests.length;
    await expect(change(name, "add", newName(), ours, { solver })).rejects.toThrow(
      "--issuer-ambient-credentials",
    );
    expect(subjects[name].fake?.requests.length).toBe(before);
    await requestsFor(name, { solver, ambient: true });
  });

  it("are not reached through a Google credentials file, and nor is a URL that it names", async () => {
    const url = `${subjects.cloudDns.fake?.url}/named-by-the-key`;
    const secret = JSON.stringify({
      type: "external_account",
      token_url: url,
      credential_source: { file: tempFile("x") },
    });
    await expect(change("cloudDns", "add", newName(), ours, { secret })).rejects.toThrow("service_account");
    await requestsFor("cloudDns", {});
    expect(subjects.cloudDns.fake?.requests.map(({ path }) => path)).not.toContain("/named-by-the-key");
  });
});

describe("the fields of a solver", () => {
  it("Cloudflare: a global key, and a zone that the resolver does not know", async () => {
    const solver = { cloudflare: { apiKeySecretRef: login, email: "dns@example.test" } };
    const [first] = await requestsFor("cloudflare", { solver, zone: "test" });
    expect(first?.headers).not.toHaveProperty("authorization");
  });

  it("Route 53: a role assumed with the solver's key in its region, a given zone, and the wait for INSYNC", async () => {
    const key = { accessKeyID: "TENANT", secretAccessKeySecretRef: login };
    const solver = { route53: { ...key, role, region: "eu-west-1", hostedZoneID: "ZPUBLIC" } };
    const requests = await requestsFor("route53", { solver, ambient: true });
    expect(requests.map(signerOf)).toEqual(["TENANT", "ASSUMED", "ASSUMED"]);
    expect(requests[0]?.headers.authorization).toContain("/eu-west-1/sts/");
    expect(requests[2]?.path).toBe("/2013-04-01/change/C1");
  });

  it("Route 53: the operator's own credentials go with its own region, not the solver's", async () => {
    const earlier = process.env.AWS_REGION;
    onTestFinished(() => void vi.stubEnv("AWS_REGION", earlier));
    vi.stubEnv("AWS_REGION", "eu-north-1");
    const [first] = await requestsFor("route53", {
      solver: { route53: { role, region: "global" } },
      ambient: true,
    });
    expect(first?.headers.authorization).toContain("/eu-north-1/sts/");
  });

  it("Route 53: a role assumed with the token of a service account in the issuer's namespace", async () => {
    await cluster.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "dns" } });
    const solver = { route53: { role, auth: { kubernetes: { serviceAccountRef: { name: "dns" } } } } };
    const [first] = (await requestsFor("route53", { solver })) as [Request];
    const claims = JSON.parse(
      Buffer.from(formOf(first).WebIdentityToken?.split(".")[1] ?? "", "base64url").toString(),
    );
    expect(claims).toMatchObject({ sub: "system:serviceaccount:default:dns", aud: ["sts.amazonaws.com"] });
    expect(signerOf(first)).toBeUndefined();
  });

  it("Cloud DNS: a given zone is not looked up, and the change is waited for", async () => {
    const solver = {
      cloudDNS: { project: "shop", hostedZoneName: "outside", serviceAccountSecretRef: login },
    };
    const requests = await requestsFor("cloudDns", { solver, zone: "unknown.test" });
    expect(requests.map(({ path }) => path.split("/outside/")[1])).toEqual([
      undefined,
      "rrsets",
      "changes",
      "changes/1",
    ]);
  });

  it("Azure DNS: a given private zone in another cloud", async () => {
    const fields = {
      zoneType: "AzurePrivateZone",
      environment: "AzureChinaCloud",
      hostedZoneName: `${ZONE}.`,
    };
    const solver = { azureDNS: { ...subjects.azureDns.solver.azureDNS, ...fields } } as Dns01Solver;
    const [token, read] = (await requestsFor("azureDns", { solver, zone: "unknown.test" })) as [
      Request,
      Request,
    ];
    expect(formOf(token).scope).toBe("https://management.chinacloudapi.cn/.default");
    expect(read.path).toContain("/privateDnsZones/");
  });

  it("Azure DNS: a workload identity whatever the resource ID, and else a managed identity by its resource ID", async () => {
    vi.stubEnv("AZURE_FEDERATED_TOKEN_FILE", tempFile("pod-token\n"));
    const managedIdentity = { clientID: "client", tenantID: "tenant", resourceID: "/left/over" };
    const [token] = await requestsFor("azureDns", {
      solver: { azureDNS: { ...azureZone, managedIdentity } },
      ambient: true,
    });
    expect(token?.body).toContain("client_assertion=pod-token");
    vi.stubEnv("AZURE_FEDERATED_TOKEN_FILE", undefined);

    withHttpsLoginHost();
    const solver = { azureDNS: { ...azureZone, managedIdentity: { resourceID: "/identities/dns" } } };
    const [asked] = await requestsFor("azureDns", { solver, ambient: true });
    expect(Object.values(asked?.query ?? {})).toContain("/identities/dns");
  });

  it.each<[string, object]>([
    ["dns01.akamai is not supported", { akamai: {} }],
    ["AzureGermanCloud has closed", { azureDNS: { ...azureZone, environment: "AzureGermanCloud" } }],
    ["route53.region", { route53: { region: "example.test/" } }],
    ["needs both an access key's ID", { route53: { accessKeyID: "KNOWN" } }],
    ["needs route53.role", { route53: { auth: { kubernetes: { serviceAccountRef: { name: "dns" } } } } }],
    ["webhook.solverName", { webhook: { groupName: "dns.example.test", solverName: "a/b" } }],
    ["No webhook serves bind.absent.test", { webhook: { groupName: "absent.test", solverName: "bind" } }],
    ["acmeDNS.host", { acmeDNS: { host: "auth.example.test", accountSecretRef: login } }],
  ])("are refused by name: %s", async (message, solver) => {
    const error = await change("route53", "add", newName(), ours, { solver }).catch((error) => error);
    expect(error).toBeInstanceOf(ProviderSetupError);
    expect(error.message).toContain(message);
  });
});

it("issues a wildcard with its apex through a webhook that keeps one value, and leaves no record", async () => {
  const namespace = await cluster.namespace();
  const name = `shop.${ZONE}`;
  const operator = await startOperator(cluster, [...setting.flags, "--dns01-settling-time=2s"], {
    values: { dnsWebhookGroups: [webhookSolver().webhook.groupName] },
  });
  await cluster.apply(
    [
      issuer(setting.pebble, { solvers: [{ dns01: webhookSolver("known", { oneValue: true }) }] }),
      certificate("shop", [name, `*.${name}`]),
    ],
    namespace,
  );

  await eventually(async () => {
    const { items } = await cluster.send(
      "GET",
      `/apis/acme.cert-manager.io/v1/namespaces/${namespace}/challenges`,
    );
    expect(items.map(({ status }) => status?.reason).join()).toMatch(
      /Waiting until \S+, so that the record reaches/,
    );
  });
  await operator.until(async () =>
    isTrue((await cluster.store.get(Certificate, { namespace, name: "shop" })) as Certificate, "Ready"),
  );
  await eventually(async () => expect(await setting.bind.txt(`_acme-challenge.${name}`)).toEqual([]));
  const ours = webhookRequests.filter(({ dnsName }) => dnsName === name);
  expect(ours.map(({ action }) => action)).toEqual(["Present", "CleanUp", "Present", "CleanUp"]);
  expect(webhookRequests.at(-1)).toMatchObject({
    action: "CleanUp",
    dnsName: name,
    resolvedFQDN: `_acme-challenge.${name}.`,
    resourceNamespace: namespace,
    allowAmbientCredentials: false,
  });
});
