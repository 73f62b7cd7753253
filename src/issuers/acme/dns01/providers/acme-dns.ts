import { z } from "zod";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { jsonOf } from "../../../../api/json.js";
import { canonicalName } from "../../dns/nameserver.js";
import { HttpApi } from "../http-api.js";
import { type OpenProvider, ProviderSetupError } from "../provider.js";

const Accounts = z.record(
  z.string(),
  z.object({ username: z.string(), password: z.string(), subdomain: z.string() }),
);

/** The URL is a tenant's, so only what looks like one of acme-dns's own codes is shown of an answer. */
const explanation = z.object({ error: z.string().regex(/^\w{1,40}$/) }).transform(({ error }) => error);

/** acme-dns, which keeps an account's last two values and cannot delete one. */
export const openAcmeDns: OpenProvider<DnsProviderSpec<"acmeDNS">> = async (
  { host, accountSecretRef },
  context,
) => {
  if (!/^https?:\/\/[^?#]+$/.test(host) || !URL.canParse(host)) {
    throw new ProviderSetupError(
      "acmeDNS.host must be a URL without a query, such as https://auth.example.com",
    );
  }
  const accounts = Accounts.safeParse(jsonOf(await context.secret(accountSecretRef))).data;
  if (!accounts) {
    throw new ProviderSetupError(
      `The Secret ${accountSecretRef.name} must hold JSON such as {"example.com": {"username": …, "password": …, "subdomain": …}}`,
    );
  }

  const domain = canonicalName(context.challenge.spec.dnsName);
  const [, account] = Object.entries(accounts).find(([name]) => canonicalName(name) === domain) ?? [];
  if (!account)
    throw new ProviderSetupError(`The Secret ${accountSecretRef.name} has no acme-dns account for ${domain}`);

  const headers = { "x-api-user": account.username, "x-api-key": account.password };
  const api = new HttpApi({ name: "acme-dns", url: host, headers, explanation }, context);
  return {
    async add({ value }) {
      await api.read("POST", "/update", z.object({ txt: z.literal(value) }), {
        json: { subdomain: account.subdomain, txt: value },
      });
    },
    remove: () => Promise.resolve(),
  };
};
