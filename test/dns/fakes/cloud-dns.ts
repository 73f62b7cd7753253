import { generateKeyPairSync, verify } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { tempDir } from "../../harness/index.js";
import { bare, formOf, login, type Reply, type Request, type Subject, startFake, ZONE } from "../subject.js";

const failure = (code: number, reason: string, message: string): Reply => [
  code,
  { error: { code, message, errors: [{ reason, message }] } },
];

/** Cloud DNS v1, Google's token endpoint, and the metadata service of a node. */
export async function cloudDns(): Promise<Subject> {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const sets = new Map<string, { name: string; type: string; ttl: number; rrdatas: string[] }>();
  const granted = { access_token: "google-token", expires_in: 3599, token_type: "Bearer" };

  function logIn(request: Request): Reply | undefined {
    const flavor = { "metadata-flavor": "Google" };
    if (request.path === "/computeMetadata/v1/instance/service-accounts/default/token")
      return [200, granted, flavor];
    if (request.path.startsWith("/computeMetadata/")) return [404, "", flavor];
    if (request.path !== "/token") return undefined;

    const [header, claims = "", signature = ""] = formOf(request).assertion?.split(".") ?? [];
    const { iss, aud, scope } = JSON.parse(Buffer.from(claims, "base64url").toString());
    const signed = verify(
      "sha256",
      Buffer.from(`${header}.${claims}`),
      publicKey,
      Buffer.from(signature, "base64url"),
    );
    const fits = aud === "https://oauth2.googleapis.com/token" && scope.endsWith("/ndev.clouddns.readwrite");
    if (signed && fits && iss === "dns@example.test") return [200, granted];
    return [400, { error: "invalid_grant", error_description: "Invalid grant: account not found" }];
  }

  const fake = await startFake(({ path, query, headers, body }) => {
    if (headers.authorization !== "Bearer google-token")
      return failure(401, "authError", "Invalid Credentials");
    const resource = path.replace("/dns/v1/projects/shop/managedZones", "");
    if (resource === "") {
      if (query.dnsName !== `${ZONE}.`) return [200, {}];
      const inside = { managedZones: [{ name: "inside", visibility: "private" }], nextPageToken: "2" };
      return [200, query.pageToken ? { managedZones: [{ name: "outside", visibility: "public" }] } : inside];
    }
    if (resource === "/outside/rrsets") return [200, { rrsets: [sets.get(query.name ?? "") ?? []].flat() }];
    if (resource === "/outside/changes/1") return [200, { id: "1", status: "done" }];
    if (resource !== "/outside/changes") return failure(404, "notFound", "The managed zone does not exist.");

    const {
      deletions: [deletion],
      additions: [addition],
    } = JSON.parse(body);
    if (deletion && !sets.has(deletion.name)) return failure(404, "notFound", "The deletion does not exist.");
    if (deletion && !isDeepStrictEqual(deletion, sets.get(deletion.name)))
      return failure(412, "conditionNotMet", "Precondition not met");
    if (!deletion && sets.has(addition.name))
      return failure(409, "alreadyExists", "The addition already exists");
    if (addition?.rrdatas.length === 0) return failure(400, "required", "rrdatas is required");
    if (addition) sets.set(addition.name, addition);
    else sets.delete(deletion.name);
    return [200, { id: "1", status: "pending" }];
  }, logIn);

  const private_key = privateKey.export({ type: "pkcs8", format: "pem" });
  const keyFile = (client_email: string) =>
    JSON.stringify({
      type: "service_account",
      client_email,
      private_key,
      token_uri: `${fake.url}/named-by-the-key`,
    });
  return {
    fake,
    solver: { cloudDNS: { project: "shop", serviceAccountSecretRef: login } },
    secret: keyFile("dns@example.test"),
    stranger: { secret: keyFile("stranger@example.test"), refusal: "account not found" },
    env: {
      CLOUDSDK_API_ENDPOINT_OVERRIDES_DNS: `${fake.url}/dns/v1/`,
      CLOUDSDK_AUTH_TOKEN_HOST: `${fake.url}/token`,
      CLOUDSDK_CONFIG: tempDir(),
      GCE_METADATA_HOST: fake.url,
      METADATA_SERVER_DETECTION: "assume-present",
    },
    values: (name) => sets.get(`${name}.`)?.rrdatas.map(bare) ?? [],
    seed: (name, values) =>
      sets.set(`${name}.`, {
        name: `${name}.`,
        type: "TXT",
        ttl: 300,
        rrdatas: values.map((value) => `"${value}"`),
      }),
    throttled: { reply: () => failure(403, "rateLimitExceeded", "Rate Limit Exceeded"), seconds: [60, 60] },
  };
}
