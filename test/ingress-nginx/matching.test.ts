/** Each host is served by us from Ingresses, and by Debian's nginx from the locations that ingress-nginx would write. */
import { beforeAll, expect, it } from "vitest";
import { type ServedFolder, serveFolder, service, startEcho } from "../harness/haproxy.js";
import { freePort, type Manifest } from "../harness/index.js";
import { startNginx } from "../harness/nginx.js";
import { nginxIngress } from "./objects.js";

const NAMES = ["a", "b", "c", "d", "e"];
const ANY = "ImplementationSpecific ";

interface Case {
  ingresses: (host: string) => Manifest[];
  /** A location's match, the Service that takes it, and its rewrite. */
  locations: [match: string, service: string, rewrite?: string][];
}

const rewriting = (name: string, rule: string, target: string) =>
  nginxIngress(`rewrite-${name}`, { [rule]: name }, { "rewrite-target": target });

const cases: Record<string, Case> = {
  plain: {
    ingresses: (host) => [
      nginxIngress("plain", {
        [`${host}/foo`]: "a",
        [`Exact ${host}/foo/bar`]: "b",
        [`${ANY}${host}/admin`]: "c",
        [`${host}/dir/`]: "d",
        [`${ANY}${host}/a b/é`]: "e",
      }),
    ],
    locations: [
      ["/foo/", "a"],
      ["= /foo", "a"],
      ["= /foo/bar", "b"],
      ["/admin", "c"],
      ["/dir/", "d"],
      ['"/a b/é"', "e"],
    ],
  },
  regex: {
    ingresses: (host) => [
      nginxIngress("literal", { [`${host}/foo`]: "a", [`Exact ${host}/admin`]: "c", [`${host}/`]: "e" }),
      nginxIngress(
        "regex",
        { [`${ANY}${host}/foo/[a-z]{3}$`]: "b", [`${ANY}${host}/d.r`]: "d" },
        { "use-regex": "true" },
      ),
    ],
    locations: [
      ['~* "^/foo/[a-z]{3}$"', "b"],
      ["~* ^/admin", "c"],
      ["~* ^/foo/", "a"],
      ["~* ^/foo", "a"],
      ["~* ^/d.r", "d"],
      ["~* ^/", "e"],
    ],
  },
  rewrite: {
    ingresses: (host) => [
      rewriting("a", `${ANY}${host}/foo(/|$)(.*)`, "/$2"),
      rewriting("b", `${host}/admin`, "/"),
      rewriting("c", `${ANY}${host}/dir/(.*)`, "/find?what=$1"),
      rewriting("d", `${ANY}${host}/a b/(.*)`, "/v2/$1$2?"),
      rewriting("e", `${ANY}${host}/x/(.*)`, "https://else.test/$1"),
    ],
    locations: [
      ['~* "^/foo(/|$)(.*)"', "a", '"(?i)/foo(/|$)(.*)" /$2'],
      ['~* "^/dir/(.*)"', "c", '"(?i)/dir/(.*)" /find?what=$1'],
      ['~* "^/a b/(.*)"', "d", '"(?i)/a b/(.*)" /v2/$1$2?'],
      ['~* "^/x/(.*)"', "e", '"(?i)/x/(.*)" https://else.test/$1'],
      ['~* "^/admin"', "b", '"(?i)/admin" /'],
    ],
  },
};

const PATHS = `/ /foo /foo/ /FOO /foobar /foo/bar /foo/bar/ /foo/BAR /foo/bar?x=1 /foo/barn /foo? /foo;a
  /admin /ADMIN /administrator /admin/x?y=%2F //admin /./admin /%61dmin /%41dmin /%2561dmin /admin%2Fx /%2fadmin
  /foo/../admin /foo/%2e%2E/admin /foo%2f..%2fadmin /foo//../admin /foo/.../admin /foo/..;/admin /admin/.. /admin/.
  /foo//bar /foo/./bar /foo/bar/x/.. /.. /foo/../.. /foo/%00 /foo/%zz /foo/%2
  /dir /dir?a=b /dir/ //dir /DIR/x /dir/a%26b+c;d?e=f /dir/a%20b /dir/a%3Fb
  /a%20b/%C3%A9 /a%20b/%c3%a9x?q /a%20b/x%0dX:%20y /foo/a%3Fb%23c%25d /foo/%7Ba%7D%22 /foo/{a}| /foo/%7E%40%2B
  /x/y?z=1 /x/y`.split(/\s+/);

let proxy: ServedFolder;
const nginxPort = freePort();

beforeAll(async () => {
  const addresses = Object.fromEntries(
    await Promise.all(NAMES.map(async (name) => [name, await startEcho(name)])),
  );
  const servers = Object.entries(cases).map(([name, { locations }]) => {
    const blocks = locations.map(
      ([match, target, rewrite]) =>
        `location ${match} { ${rewrite ? `rewrite ${rewrite} break;` : ""} proxy_pass http://127.0.0.1:${addresses[target].port}; }`,
    );
    return `server { listen 127.0.0.1:${nginxPort}; server_name ${name}.test; ${blocks.join("\n")} location / { return 404; } }`;
  });
  await startNginx(`port_in_redirect off;\n${servers.join("\n")}`, nginxPort);

  const manifests = [
    ...NAMES.flatMap((name) => service(name, addresses[name])),
    ...Object.entries(cases).flatMap(([name, { ingresses }]) => ingresses(`${name}.test`)),
  ];
  proxy = await serveFolder({ "all.yaml": manifests }, { flags: ["--ingress-nginx"] });
  await proxy.answers("http://plain.test/foo", "a");
});

it.each(Object.keys(cases))("matches and rewrites the %s paths as nginx does", async (name) => {
  async function outcomes(port: number): Promise<Record<string, string>> {
    const found: Record<string, string> = {};
    for (const path of PATHS) {
      const { status, from, seen, headers } = await proxy.get(`http://${name}.test${path}`, { port });
      found[path] = [status, from, seen?.url, headers.location].filter(Boolean).join(" ");
    }
    return found;
  }
  expect(await outcomes(proxy.httpPort)).toEqual(await outcomes(nginxPort));
});
