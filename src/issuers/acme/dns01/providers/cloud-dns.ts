import { createPrivateKey, type KeyObject } from "node:crypto";
import { SignJWT } from "jose";
import { fetch, type RequestInit } from "undici";
import { z } from "zod";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { jsonOf } from "../../../../api/json.js";
import { messageOf } from "../../../../runtime/log.js";
import { later, MINUTE } from "../../../../time/clock.js";
import { dispatcher, HttpApi, path, refusedWith } from "../http-api.js";
import { accessToken } from "../oauth.js";
import { whilePending } from "../pending-change.js";
import {
  type OpenProvider,
  type ProviderContext,
  ProviderSetupError,
  RECORD_TTL,
  requireAmbientCredentials,
  ThrottledError,
  type TxtRecord,
} from "../provider.js";
import { byRecordSets, quotedTxt, type RecordSet, unquoted } from "../record-set.js";

type Config = DnsProviderSpec<"cloudDNS">;

const SCOPE = "https://www.googleapis.com/auth/ndev.clouddns.readwrite";
const TOKEN_URL = "https://oauth2.googleapis.com/token";

const Failure = z.object({
  error: z.object({ message: z.string(), errors: z.array(z.object({ reason: z.string() })).default([]) }),
});
const Zones = z.object({
  managedZones: z.array(z.object({ name: z.string(), visibility: z.string().default("public") })).default([]),
  nextPageToken: z.string().optional(),
});
const Sets = z.object({
  rrsets: z.array(z.looseObject({ ttl: z.number(), rrdatas: z.array(z.string()).default([]) })).default([]),
});

const Change = z.object({ id: z.string(), status: z.string() });

/** Other types of credentials name files to read and URLs to call, and so does this one's `token_uri`. */
const ServiceAccount = z.object({
  type: z.literal("service_account"),
  client_email: z.string(),
  private_key: z.string(),
  private_key_id: z.string().optional(),
});

/** Google Cloud DNS, where a change fails unless the set that it deletes is as it was read. */
export const openCloudDns: OpenProvider<Config> = async (config, context) => {
  const api = new HttpApi(
    {
      name: "Cloud DNS",
      url: process.env.CLOUDSDK_API_ENDPOINT_OVERRIDES_DNS || "https://dns.googleapis.com/dns/v1",
      headers: { authorization: `Bearer ${await logIn(config, context)}` },
      explanation: Failure.transform(({ error }) => error.message),
      throttledUntil({ body }, now) {
        const reasons = Failure.safeParse(body).data?.error.errors ?? [];
        return reasons.some(({ reason }) => /rateLimitExceeded$/i.test(reason))
          ? later(now, MINUTE)
          : undefined;
      },
    },
    context,
  );
  const zones = path`/projects/${config.project}/managedZones`;
  let pendingChange: string | undefined;

  /** A private zone serves only where there is no public one, as for a CA inside the network. */
  async function findZone(dnsName: string): Promise<string> {
    const found: z.infer<typeof Zones>["managedZones"] = [];
    let pageToken: string | undefined;
    do {
      const page = await api.read("GET", zones, Zones, { query: { dnsName: `${dnsName}.`, pageToken } });
      found.push(...page.managedZones);
      pageToken = page.nextPageToken;
    } while (pageToken);

    const zone = found.find(({ visibility }) => visibility === "public") ?? found[0];
    if (zone) return zone.name;
    throw new Error(`The project ${config.project} has no zone for ${dnsName}; see cloudDNS.hostedZoneName`);
  }

  async function read(record: TxtRecord): Promise<RecordSet<string>> {
    const zone = zones + path`/${config.hostedZoneName || (await findZone(await record.zone()))}`;
    const identity = { name: `${record.name}.`, type: "TXT" };
    const { rrsets: deletions } = await api.read("GET", `${zone}/rrsets`, Sets, { query: identity });
    return {
      values: deletions[0]?.rrdatas ?? [],
      async replace(rrdatas) {
        const additions =
          rrdatas.length > 0 ? [{ ...identity, ttl: deletions[0]?.ttl ?? RECORD_TTL, rrdatas }] : [];
        const { id, status } = await api.read("POST", `${zone}/changes`, Change, {
          json: { deletions, additions },
        });
        pendingChange = status === "pending" ? zone + path`/changes/${id}` : undefined;
      },
    };
  }

  const isConflict = (error: unknown): boolean => refusedWith(error, 404, 409, 412);
  const isPending = (change: string): Promise<boolean> =>
    api.read("GET", change, Change).then(
      ({ status }) => status === "pending",
      // If we may not read the change's status, the check of the nameservers must be enough.
      (error) => error instanceof ThrottledError,
    );
  return {
    ...byRecordSets({ read, fromText: quotedTxt, toText: unquoted, isConflict }, context),
    async published() {
      const change = pendingChange;
      if (change) await whilePending(() => isPending(change), context);
    },
  };
};

async function logIn(
  { serviceAccountSecretRef: ref, project }: Config,
  context: ProviderContext,
): Promise<string> {
  if (!ref) return ambientToken(project, context);

  const account = ServiceAccount.safeParse(jsonOf(await context.secret(ref))).data;
  const key = account && rsaKey(account.private_key);
  if (!key)
    throw new ProviderSetupError(`The Secret ${ref.name} must hold a JSON key of the type service_account`);

  const now = context.clock.now();
  const assertion = await new SignJWT({ iss: account.client_email, aud: TOKEN_URL, scope: SCOPE })
    .setProtectedHeader({ alg: "RS256", typ: "JWT", kid: account.private_key_id })
    .setIssuedAt(now)
    .setExpirationTime(later(now, 10 * MINUTE))
    .sign(key);
  const endpoint = { name: "Google's login", url: process.env.CLOUDSDK_AUTH_TOKEN_HOST || TOKEN_URL };
  return accessToken(
    endpoint,
    { grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer", assertion },
    context,
  );
}

function rsaKey(pem: string): KeyObject | undefined {
  try {
    const key = createPrivateKey(pem);
    return key.asymmetricKeyType === "rsa" ? key : undefined;
  } catch {
    return undefined;
  }
}

async function ambientToken(projectId: string, context: ProviderContext): Promise<string> {
  requireAmbientCredentials(context, "cloudDNS.serviceAccountSecretRef");
  const { GoogleAuth } = await import("google-auth-library");
  const send = (url: URL, init: RequestInit): Promise<unknown> => fetch(url, { ...init, dispatcher });
  const clientOptions = { transporterOptions: { fetchImplementation: send as typeof globalThis.fetch } };
  try {
    return (await new GoogleAuth({ scopes: SCOPE, projectId, clientOptions }).getAccessToken()) ?? "";
  } catch (cause) {
    throw new Error(`The operator has no Google credentials of its own: ${messageOf(cause)}`, { cause });
  }
}
