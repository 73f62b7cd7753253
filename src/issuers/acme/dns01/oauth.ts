import { z } from "zod";
import { HttpApi } from "./http-api.js";
import type { ProviderContext } from "./provider.js";

const Granted = z.object({ access_token: z.string() });

const explanation = z
  .object({ error: z.string(), error_description: z.string().optional() })
  // Microsoft adds a trace ID and the time, which would make each failure a new status.
  .transform((body) => (body.error_description ?? body.error).replace(/\s+Trace ID:.*/s, ""));

/** Trades a grant for an access token at the token endpoint `url` (RFC 6749 §4). */
export async function accessToken(
  { name, url }: { readonly name: string; readonly url: string },
  form: Record<string, string>,
  context: ProviderContext,
): Promise<string> {
  const { origin, pathname } = new URL(url);
  const api = new HttpApi({ name, url: origin, explanation }, context);
  return (await api.read("POST", pathname, Granted, { form })).access_token;
}
