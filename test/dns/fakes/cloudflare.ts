import { bare, login, PAGE, type Reply, type Subject, startFake, ZONE } from "../subject.js";

const failure = (status: number, code: number, message: string): Reply => [
  status,
  { success: false, errors: [{ code, message }], result: null },
];

/** Cloudflare's API v4: zones and DNS records. */
export async function cloudflare(): Promise<Subject> {
  let records: { id: string; name: string; content: string }[] = [];
  let made = 0;
  const add = (name: string, content: string) => records.push({ id: `r${++made}`, name, content });

  const fake = await startFake(({ method, path, query, headers, body }) => {
    const byKey = headers["x-auth-key"] === "cf-secret" && headers["x-auth-email"] === "dns@example.test";
    if (!byKey && headers.authorization !== "Bearer cf-secret")
      return failure(403, 9109, "Invalid access token");
    if (path === "/client/v4/zones")
      return [200, { result: query.name === ZONE ? [{ id: "z1", name: ZONE }] : [] }];

    const [matched, id] = /^\/client\/v4\/zones\/z1\/dns_records(?:\/(\w+))?$/.exec(path) ?? [];
    if (!matched) return failure(404, 7003, "No route for that URI");
    if (method === "POST") {
      const { type, name, content, ttl } = JSON.parse(body);
      if (type !== "TXT" || ttl < 60) return failure(400, 1004, "DNS Validation Error");
      if (records.some((record) => record.name === name && record.content === content)) {
        return failure(400, 81058, "An identical record already exists.");
      }
      add(name, content);
      return [200, { result: records.at(-1) }];
    }
    if (method === "DELETE") {
      if (!records.some((record) => record.id === id)) return failure(404, 81044, "Record does not exist.");
      records = records.filter((record) => record.id !== id);
      return [200, { result: { id } }];
    }
    const found = records.filter(({ name }) => name === query.name);
    const page = Number(query.page ?? 1);
    const result = found.slice((page - 1) * PAGE, page * PAGE);
    return [200, { result, result_info: { page, total_pages: Math.ceil(found.length / PAGE) } }];
  });

  return {
    fake,
    solver: { cloudflare: { apiTokenSecretRef: login } },
    secret: "cf-secret",
    stranger: { secret: "cf-stranger", refusal: "Invalid access token (9109)" },
    env: { CLOUDFLARE_BASE_URL: `${fake.url}/client/v4` },
    values: (name) => records.filter((record) => record.name === name).map(({ content }) => bare(content)),
    seed: (name, values) => values.map((value) => add(name, value)),
    throttled: { reply: () => failure(429, 971, "Please wait"), seconds: [300, 300] },
  };
}
