import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { type Address, serveCluster } from "../test/harness/haproxy.js";
import { freePort, startCluster, tempDir } from "../test/harness/index.js";
import { startNginx } from "../test/harness/nginx.js";
import { inParallel, median, type Scenarios } from "./frame/benchmark.js";
import { certificateFor, hostName, hostObjects } from "./ingress/hosts.js";
import { measureLoad } from "./ingress/load.js";
import { startEndpoints } from "./ingress/plain.js";

/** What ingress-nginx does to each request by default, as far as nginx can without Lua. */
const LOCATION = `
  proxy_pass http://endpoint; proxy_http_version 1.1; proxy_buffering off; client_max_body_size 1m;
  proxy_set_header Connection ""; proxy_set_header Proxy ""; proxy_set_header Host $http_host;
  proxy_set_header X-Request-ID $req_id; proxy_set_header X-Real-IP $remote_addr;
  proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Host $http_host;
  proxy_set_header X-Forwarded-Port $server_port; proxy_set_header X-Forwarded-Proto $scheme;
  proxy_set_header X-Forwarded-Scheme $scheme; proxy_set_header X-Scheme $scheme;
  add_header Strict-Transport-Security "max-age=31536000; includeSubDomains" always;`;

/** Debian's nginx with a certificate for each host, and a worker for each core as HAProxy has a thread. */
async function startRival(hosts: number, endpoint: Address): Promise<number> {
  const [folder, port] = [tempDir(), freePort()];
  const lines = [
    'map $http_x_request_id $req_id { default $http_x_request_id; "" $request_id; }',
    "server_names_hash_max_size 8192; ssl_protocols TLSv1.2 TLSv1.3; keepalive_requests 1000000;",
    `upstream endpoint { server ${endpoint.host}:${endpoint.port}; keepalive 320; keepalive_requests 1000000; }`,
  ];
  for (let index = 0; index < hosts; index++) {
    const { cert, key } = await certificateFor(hostName(index));
    const file = `${folder}/${index}.pem`;
    writeFileSync(file, cert + key);
    const listen = `listen 127.0.0.1:${port} ssl${index === 0 ? " reuseport" : ""};`;
    const tls = `ssl_certificate ${file}; ssl_certificate_key ${file};`;
    lines.push(`server { ${listen} server_name ${hostName(index)}; ${tls} location / { ${LOCATION} } }`);
  }
  await startNginx(lines.join("\n"), port, availableParallelism());
  return port;
}

export const scenarios: Scenarios = {
  /** The two take many short turns, so that whatever else the machine does falls on both. */
  async throughput({ small, report }) {
    const hosts = small ? 20 : 1000;
    const cluster = await startCluster({ crds: false });
    const [endpoint] = await startEndpoints(1);
    await inParallel(hosts, 16, async (index) => cluster.apply(await hostObjects(index, endpoint, "nginx")));
    const proxy = await serveCluster(cluster, { flags: ["--ingress-nginx", "--update-status=false"] });
    const rivalPort = await startRival(hosts, endpoint);

    const turns: Record<"nginx" | "ours", Awaited<ReturnType<typeof measureLoad>>>[] = [];
    for (let turn = 0; turn < (small ? 4 : 30); turn++) {
      turns.push({ nginx: await measureLoad(rivalPort, 2), ours: await measureLoad(proxy.httpsPort, 2) });
    }

    const at = `${hosts} hosts:`;
    for (const [side, name] of [
      ["nginx", "nginx"],
      ["ours", "Certloom"],
    ] as const) {
      report({
        what: `${at} ${name}, requests`,
        value: median(turns.map((turn) => turn[side].perSecond)),
        unit: "/s",
      });
      report({ what: `${at} ${name}, p99`, value: median(turns.map((turn) => turn[side].p99)), unit: "ms" });
    }
    const share = (figure: "perSecond" | "p99"): number =>
      100 * median(turns.map(({ ours, nginx }) => ours[figure] / nginx[figure]));
    report({ what: `${at} requests, of nginx's`, value: share("perSecond"), unit: "%", atLeast: 100 });
    report({ what: `${at} p99, of nginx's`, value: share("p99"), unit: "%", atMost: 100 });
  },
};
