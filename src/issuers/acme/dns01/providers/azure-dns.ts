import { z } from "zod";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { canonicalName } from "../../dns/nameserver.js";
import { HttpApi, path, refusedWith, unlessMissing } from "../http-api.js";
import { type OpenProvider, RECORD_TTL, type TxtRecord } from "../provider.js";
import { byRecordSets, type RecordSet, relativeName } from "../record-set.js";
import { azureToken, cloudOf } from "./azure-login.js";

/** The two types of zone have APIs that differ in their spelling alone. */
const zoneTypes = {
  AzurePublicZone: { collection: "dnsZones", version: "2018-05-01", ttl: "TTL", records: "TXTRecords" },
  AzurePrivateZone: {
    collection: "privateDnsZones",
    version: "2020-06-01",
    ttl: "ttl",
    records: "txtRecords",
  },
};

const Stored = z.object({ etag: z.string(), properties: z.record(z.string(), z.unknown()) });
const Values = z.array(z.object({ value: z.array(z.string()) })).default([]);
type Value = z.infer<typeof Values>[number];

const explanation = z
  .object({ error: z.object({ message: z.string() }).optional(), message: z.string().default("") })
  .transform(({ error, message }) => error?.message ?? message);

/** Azure DNS, where a write carries the ETag of the set that was read. */
export const openAzureDns: OpenProvider<DnsProviderSpec<"azureDNS">> = async (config, context) => {
  const { subscriptionID, resourceGroupName, hostedZoneName } = config;
  const { collection, version, ttl, records } = zoneTypes[config.zoneType || "AzurePublicZone"];
  const cloud = cloudOf(config);
  const api = new HttpApi(
    {
      name: "Azure DNS",
      url: process.env.AZURE_RESOURCE_MANAGER_ENDPOINT || cloud.management,
      headers: { authorization: `Bearer ${await azureToken(config, cloud, context)}` },
      explanation,
    },
    context,
  );
  const group = path`/subscriptions/${subscriptionID}/resourceGroups/${resourceGroupName}`;
  const query = { "api-version": version };

  async function read(record: TxtRecord): Promise<RecordSet<Value>> {
    const zone = hostedZoneName ? canonicalName(hostedZoneName) : await record.zone();
    const set =
      group + path`/providers/Microsoft.Network/${collection}/${zone}/TXT/${relativeName(record.name, zone)}`;
    const stored = await api.read("GET", set, Stored, { query }).catch(unlessMissing);
    const headers: Record<string, string> = stored ? { "if-match": stored.etag } : { "if-none-match": "*" };
    const kept = { [ttl]: stored?.properties[ttl] ?? RECORD_TTL, metadata: stored?.properties.metadata };
    return {
      values: Values.parse(stored?.properties[records]),
      replace: (values) =>
        values.length > 0
          ? api.send("PUT", set, { query, headers, json: { properties: { ...kept, [records]: values } } })
          : api.send("DELETE", set, { query, headers }),
    };
  }

  return byRecordSets<Value>(
    {
      read,
      fromText: (text) => ({ value: [text] }),
      toText: ({ value }) => value.join(""),
      isConflict: (error) => refusedWith(error, 409, 412),
    },
    context,
  );
};
