import {
  ChangeResourceRecordSetsCommand,
  CreateHostedZoneCommand,
  ListResourceRecordSetsCommand,
  Route53Client,
} from "@aws-sdk/client-route-53";
import { beforeAll, expect, it, vi } from "vitest";
import { openProvider } from "../../src/issuers/acme/dns01/providers.js";
import { systemClock } from "../../src/time/clock.js";
import { startMoto } from "../harness/moto.js";
import { bare, login, ZONE } from "./subject.js";

const key = { accessKeyID: "TENANT", secretAccessKeySecretRef: login };
let client: Route53Client;
let HostedZoneId: string | undefined;

beforeAll(async () => {
  const endpoint = await startMoto();
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  vi.stubEnv("AWS_ENDPOINT_URL", endpoint);
  const credentials = { accessKeyId: "TENANT", secretAccessKey: "secret" };
  client = new Route53Client({ endpoint, region: "us-east-1", credentials });
  const create = (Name: string) => client.send(new CreateHostedZoneCommand({ Name, CallerReference: Name }));
  await create("other.test.");
  HostedZoneId = (await create(`${ZONE}.`)).HostedZone?.Id;
});

async function change(action: "add" | "remove", name: string, value: string, route53: object = key) {
  const context = { clock: systemClock, signal: new AbortController().signal, secret: async () => "secret" };
  const provider = await openProvider({ route53 }, context as never);
  await provider[action]({ name, value, zone: async () => ZONE });
  await provider.published?.();
}

async function valuesAt(name: string): Promise<string[]> {
  const { ResourceRecordSets = [] } = await client.send(new ListResourceRecordSetsCommand({ HostedZoneId }));
  return ResourceRecordSets.filter(({ Name }) => Name === `${name}.`)
    .flatMap(({ ResourceRecords = [] }) => ResourceRecords.map(({ Value = "" }) => bare(Value)))
    .sort();
}

it.each([
  ["an access key", key],
  ["an assumed role", { ...key, role: "arn:aws:iam::123456789012:role/dns" }],
])(
  "Route 53, played by moto, holds two values of a name and loses each by itself, with %s",
  async (way, solver) => {
    const name = `_acme-challenge.${way.replaceAll(" ", "-")}.${ZONE}`;
    for (const value of ["apex", "wildcard", "wildcard"]) await change("add", name, value, solver);
    expect(await valuesAt(name)).toEqual(["apex", "wildcard"]);

    await change("remove", name, "apex", solver);
    expect(await valuesAt(name)).toEqual(["wildcard"]);
    for (const _ of [1, 2]) await change("remove", name, "wildcard", solver);
    expect(await valuesAt(name)).toEqual([]);
  },
);

it("Route 53, played by moto, keeps a value that another client has put at the name", async () => {
  const name = `_acme-challenge.shared.${ZONE}`;
  const theirs = {
    Name: `${name}.`,
    Type: "TXT",
    TTL: 10,
    SetIdentifier: "theirs",
    MultiValueAnswer: true,
  } as const;
  const ResourceRecordSet = { ...theirs, ResourceRecords: [{ Value: '"theirs"' }] };
  const ChangeBatch = { Changes: [{ Action: "CREATE" as const, ResourceRecordSet }] };
  await client.send(new ChangeResourceRecordSetsCommand({ HostedZoneId, ChangeBatch }));

  await change("add", name, "ours");
  expect(await valuesAt(name)).toEqual(["ours", "theirs"]);
  await change("remove", name, "ours");
  expect(await valuesAt(name)).toEqual(["theirs"]);
});
