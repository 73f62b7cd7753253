import { login, PAGE, type Reply, type Subject, startFake, ZONE } from "../subject.js";

const missing: Reply = [404, { id: "not_found", message: "The resource you requested could not be found." }];

/** DigitalOcean's API v2: domain records. It takes the same value twice. */
export async function digitalocean(): Promise<Subject> {
  let records: { id: number; fullName: string; data: string }[] = [];
  let made = 0;
  const add = (fullName: string, data: string) => records.push({ id: ++made, fullName, data });

  const fake = await startFake(({ method, path, query, headers, body }) => {
    if (headers.authorization !== "Bearer do-secret")
      return [401, { id: "unauthorized", message: "Unable to authenticate you." }];
    const [, zone, id] = /^\/v2\/domains\/([^/]+)\/records(?:\/(\d+))?$/.exec(path) ?? [];
    if (zone !== ZONE) return missing;

    if (method === "POST") {
      const { name, data } = JSON.parse(body);
      add(name === "@" ? ZONE : `${name}.${ZONE}`, data);
      return [201, { domain_record: records.at(-1) }];
    }
    if (method === "DELETE") {
      if (!records.some((record) => record.id === Number(id))) return missing;
      records = records.filter((record) => record.id !== Number(id));
      return [204];
    }
    const found = records.filter(({ fullName }) => fullName === query.name);
    const page = Number(query.page ?? 1);
    const links =
      page * PAGE < found.length ? { pages: { next: `${fake.url}${path}?page=${page + 1}` } } : {};
    return [200, { domain_records: found.slice((page - 1) * PAGE, page * PAGE), links }];
  });

  const reset = () => ({ "ratelimit-reset": String(Math.floor(Date.now() / 1000) + 600) });
  return {
    fake,
    solver: { digitalocean: { tokenSecretRef: login } },
    secret: "do-secret",
    stranger: { secret: "do-stranger", refusal: "Unable to authenticate you." },
    env: { DIGITALOCEAN_API_URL: fake.url },
    values: (name) => records.filter(({ fullName }) => fullName === name).map(({ data }) => data),
    seed: (name, values) => values.map((value) => add(name, value)),
    throttled: {
      reply: () => [429, { id: "too_many_requests", message: "API Rate limit exceeded." }, reset()],
      seconds: [598, 600],
    },
  };
}
