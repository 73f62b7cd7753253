import { login, type Subject, startFake, ZONE } from "../subject.js";

/** acme-dns, with one account. */
export async function acmeDns(): Promise<Subject> {
  let values: string[] = [];
  const fake = await startFake(({ method, path, headers, body }) => {
    if (method !== "POST" || path !== "/update") return [404];
    const { subdomain, txt } = JSON.parse(body);
    const known =
      headers["x-api-user"] === "user" && headers["x-api-key"] === "ad-secret" && subdomain === "sub";
    if (!known) return [401, { error: "forbidden" }];
    if (!/^[\w-]{43}$/.test(txt)) return [400, { error: "bad_txt" }];
    values = [...values, txt].slice(-2);
    return [200, { txt }];
  });

  const accounts = (password: string) =>
    JSON.stringify({ [ZONE]: { username: "user", password, subdomain: "sub" } });
  return {
    fake,
    solver: { acmeDNS: { host: `${fake.url}/`, accountSecretRef: login } },
    secret: accounts("ad-secret"),
    stranger: { secret: accounts("ad-stranger"), refusal: "forbidden" },
    values: () => values,
    throttled: { reply: () => [429, "", { "retry-after": "30" }], seconds: [30, 30] },
  };
}
