import { z } from "zod";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { later, MINUTE } from "../../../../time/clock.js";
import { HttpApi, path, refusedWith, unlessMissing } from "../http-api.js";
import {
  type OpenProvider,
  type ProviderContext,
  ProviderSetupError,
  RECORD_TTL,
  type TxtRecord,
} from "../provider.js";
import { quotedTxt, unquoted } from "../record-set.js";

type Config = DnsProviderSpec<"cloudflare">;

/** How long Cloudflare refuses every call once its limit is passed. */
const BLOCKED_FOR = 5 * MINUTE;
/** The codes for a record that is there already. */
const DUPLICATE = [81057, 81058];

const Failure = z.object({ errors: z.array(z.object({ code: z.number(), message: z.string() })) });
const Zones = z.object({ result: z.array(z.object({ id: z.string() })) });
const Records = z.object({
  result: z.array(z.object({ id: z.string(), content: z.string() })),
  result_info: z.object({ total_pages: z.number().optional() }).optional(),
});

/** Cloudflare, where each value is a record of its own. */
export const openCloudflare: OpenProvider<Config> = async (config, context) => {
  const api = new HttpApi(
    {
      name: "Cloudflare",
      url: process.env.CLOUDFLARE_BASE_URL || "https://api.cloudflare.com/client/v4",
      headers: await credentials(config, context),
      explanation: Failure.transform(({ errors }) =>
        errors.map(({ code, message }) => `${message} (${code})`).join("; "),
      ),
      throttledUntil: ({ status }, now) => (status === 429 ? later(now, BLOCKED_FOR) : undefined),
    },
    context,
  );

  /** A cluster's resolver may know other zones than the public does, so its answer is only tried first. */
  async function recordsPath(record: TxtRecord): Promise<string> {
    const labels = record.name.split(".");
    const enclosing = labels.slice(1).map((_, start) => labels.slice(start).join("."));
    const likeliest = await record.zone().catch(() => record.name);
    for (const name of new Set([likeliest, ...enclosing])) {
      const [zone] = (await api.read("GET", "/zones", Zones, { query: { name } })).result;
      if (zone) return path`/zones/${zone.id}/dns_records`;
    }
    throw new Error(
      `Cloudflare shows no zone that holds ${record.name}; the token needs Zone:Read and DNS:Edit for it`,
    );
  }

  async function idsOf({ name, value }: TxtRecord, records: string): Promise<string[]> {
    const ids: string[] = [];
    for (let page = 1, pages = 1; page <= pages; page++) {
      const query = { type: "TXT", name, page, per_page: 100 };
      const { result, result_info } = await api.read("GET", records, Records, { query });
      ids.push(...result.filter(({ content }) => unquoted(content) === value).map(({ id }) => id));
      pages = result_info?.total_pages ?? 1;
    }
    return ids;
  }

  return {
    async add(record) {
      const json = { type: "TXT", name: record.name, content: quotedTxt(record.value), ttl: RECORD_TTL };
      try {
        await api.send("POST", await recordsPath(record), { json });
      } catch (error) {
        const failure = refusedWith(error, 400) ? Failure.safeParse(error.refusal.body).data : undefined;
        if (!failure?.errors.some(({ code }) => DUPLICATE.includes(code))) throw error;
      }
    },

    async remove(record) {
      const records = await recordsPath(record);
      for (const id of await idsOf(record, records))
        await api.send("DELETE", records + path`/${id}`).catch(unlessMissing);
    },
  };
};

async function credentials(config: Config, context: ProviderContext): Promise<Record<string, string>> {
  const { apiTokenSecretRef, apiKeySecretRef, email } = config;
  if (apiTokenSecretRef) return { authorization: `Bearer ${await context.secret(apiTokenSecretRef)}` };
  if (apiKeySecretRef && email)
    return { "x-auth-email": email, "x-auth-key": await context.secret(apiKeySecretRef) };
  throw new ProviderSetupError("Set cloudflare.apiTokenSecretRef, or cloudflare.apiKeySecretRef and email");
}
