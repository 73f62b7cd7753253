import { formOf, login, type Reply, type Request, type Subject, startFake, ZONE } from "../subject.js";

const failure = (status: number, code: string, message: string): Reply => [
  status,
  { error: { code, message } },
];

const RECORD_SET =
  /^\/subscriptions\/sub\/resourceGroups\/group\/providers\/Microsoft\.Network\/(\w+)\/([^/]+)\/TXT\/([^/]+)$/;
const APIS: Record<string, { version: string; ttl: string; records: string }> = {
  dnsZones: { version: "2018-05-01", ttl: "TTL", records: "TXTRecords" },
  privateDnsZones: { version: "2020-06-01", ttl: "ttl", records: "txtRecords" },
};

function logIn(request: Request): Reply | undefined {
  const granted = { access_token: "azure-token", token_type: "Bearer", expires_in: 3599 };
  if (request.path.startsWith("/metadata/identity/oauth2/token")) {
    return [
      200,
      { ...granted, expires_on: Math.floor(Date.now() / 1000) + 3599, resource: request.query.resource },
    ];
  }
  if (request.path !== "/tenant/oauth2/v2.0/token") return undefined;
  const { client_id, client_secret, client_assertion } = formOf(request);
  if (client_id === "client" && (client_secret === "az-secret" || client_assertion === "pod-token"))
    return [200, granted];
  return [
    401,
    {
      error: "invalid_client",
      error_description: "AADSTS7000215: Invalid client secret provided. Trace ID: 1",
    },
  ];
}

/** Azure's record sets, public and private, with Entra ID and the metadata service of a node. */
export async function azureDns(): Promise<Subject> {
  const sets = new Map<string, { etag: string; values: string[] }>();
  let writes = 0;
  const put = (name: string, values: string[]) => sets.set(name, { etag: `etag-${++writes}`, values });

  const fake = await startFake(({ method, path, query, headers, body }) => {
    if (headers.authorization !== "Bearer azure-token")
      return failure(401, "InvalidAuthenticationToken", "Invalid token");
    const [, collection = "", zone, relative = ""] = RECORD_SET.exec(path) ?? [];
    const api = APIS[collection];
    if (!api || zone !== ZONE)
      return failure(404, "ParentResourceNotFound", "The parent resource was not found");
    if (query["api-version"] !== api.version)
      return failure(400, "NoRegisteredProviderFound", "Wrong API version");

    const name = decodeURIComponent(relative) === "@" ? ZONE : `${relative}.${ZONE}`;
    const set = sets.get(name);
    if (method === "GET") {
      if (!set) return [404, { code: "NotFound", message: "The resource record does not exist" }];
      return [
        200,
        {
          etag: set.etag,
          properties: { [api.ttl]: 300, [api.records]: set.values.map((value) => ({ value: [value] })) },
        },
      ];
    }
    if ((headers["if-match"] && headers["if-match"] !== set?.etag) || (headers["if-none-match"] && set)) {
      return [412, { code: "PreconditionFailed", message: "The record set has been modified" }];
    }
    if (method === "DELETE") return [sets.delete(name) ? 200 : 204];

    const { properties } = JSON.parse(body);
    if (!properties[api.ttl]) return failure(400, "BadRequest", "The TTL is missing");
    put(
      name,
      properties[api.records].map(({ value }: { value: string[] }) => value.join("")),
    );
    return [set ? 200 : 201, {}];
  }, logIn);

  const principal = { tenantID: "tenant", clientID: "client", clientSecretSecretRef: login };
  return {
    fake,
    solver: { azureDNS: { subscriptionID: "sub", resourceGroupName: "group", ...principal } },
    secret: "az-secret",
    stranger: { secret: "az-stranger", refusal: "AADSTS7000215" },
    env: {
      AZURE_RESOURCE_MANAGER_ENDPOINT: fake.url,
      AZURE_AUTHORITY_HOST: `${fake.url}/`,
      AZURE_POD_IDENTITY_AUTHORITY_HOST: fake.url,
    },
    values: (name) => sets.get(name)?.values ?? [],
    seed: put,
    throttled: {
      reply: () => [
        429,
        { error: { code: "TooManyRequests", message: "Slow down" } },
        { "retry-after": "17" },
      ],
      seconds: [17, 17],
    },
  };
}
