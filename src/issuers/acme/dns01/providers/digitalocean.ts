import { z } from "zod";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { SECOND } from "../../../../time/clock.js";
import { HttpApi, path, unlessMissing } from "../http-api.js";
import { type OpenProvider, RECORD_TTL, type TxtRecord } from "../provider.js";
import { relativeName, unquoted } from "../record-set.js";

const Records = z.object({
  domain_records: z.array(z.object({ id: z.number(), data: z.string() })),
  links: z.object({ pages: z.object({ next: z.string().optional() }).optional() }).optional(),
});

/** DigitalOcean, where each value is a record of its own. */
export const openDigitalOcean: OpenProvider<DnsProviderSpec<"digitalocean">> = async (config, context) => {
  const api = new HttpApi(
    {
      name: "DigitalOcean",
      url: process.env.DIGITALOCEAN_API_URL || "https://api.digitalocean.com",
      headers: { authorization: `Bearer ${await context.secret(config.tokenSecretRef)}` },
      explanation: z.object({ message: z.string() }).transform(({ message }) => message),
      throttledUntil({ status, header }) {
        const reset = Number(header("ratelimit-reset"));
        return status === 429 && reset > 0 ? new Date(reset * SECOND) : undefined;
      },
    },
    context,
  );

  async function idsOf({ name, value }: TxtRecord, zone: string): Promise<number[]> {
    const ids: number[] = [];
    for (let page = 1; ; page++) {
      // The filter takes the whole name, though records are made by their relative one.
      const query = { type: "TXT", name, page, per_page: 200 };
      const { domain_records, links } = await api.read("GET", path`/v2/domains/${zone}/records`, Records, {
        query,
      });
      ids.push(...domain_records.filter(({ data }) => unquoted(data) === value).map(({ id }) => id));
      if (!links?.pages?.next) return ids;
    }
  }

  return {
    async add(record) {
      const zone = await record.zone();
      if ((await idsOf(record, zone)).length > 0) return;
      const json = {
        type: "TXT",
        name: relativeName(record.name, zone),
        data: record.value,
        ttl: RECORD_TTL,
      };
      await api.send("POST", path`/v2/domains/${zone}/records`, { json });
    },

    async remove(record) {
      const zone = await record.zone();
      for (const id of (await idsOf(record, zone).catch(unlessMissing)) ?? []) {
        await api.send("DELETE", path`/v2/domains/${zone}/records/${id}`).catch(unlessMissing);
      }
    },
  };
};
