import { readFileSync } from "node:fs";
import fc from "fast-check";
import { beforeAll, expect, it } from "vitest";
import {
  type Address,
  Ingresses,
  ingress,
  type ServedFolder,
  serveFolder,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import {
  eventually,
  isListening,
  type KeyPair,
  makeCertificate,
  startProcess,
  tempDir,
  tempFile,
} from "../harness/index.js";

const HOSTS = ["a.w.test", "b.w.test", "*.w.test", ""];
const PATHS = ["/", "/x", "/x/y", "/Xy"];
const PROBES = ["a.w.test", "b.w.test", "c.w.test", "other.test"].flatMap((host) =>
  ["/", "/x", "/x/y/z", "/xyz"].flatMap((path) => [`http://${host}${path}`, `https://${host}${path}`]),
);

let proxy: ServedFolder;
let endpoints: Address[];
let certificates: KeyPair[];

const index = fc.nat(2);
const rule = fc.tuple(
  fc.constantFrom("Prefix", "Exact", "ImplementationSpecific"),
  fc.constantFrom(...HOSTS),
  fc.constantFrom(...PATHS),
  index,
);

/** A change gives an object a new state, or deletes it. */
const change = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({
      kind: fc.constant("ingress"),
      index,
      state: fc.option(
        fc.record({
          rules: fc.array(rule, { minLength: 1, maxLength: 4 }),
          tls: fc.option(index),
          redirects: fc.boolean(),
        }),
      ),
    }),
  },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant("service"), index, state: fc.option(index) }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant("secret"), index, state: fc.option(index) }) },
);

function manifestOf({ kind, index, state }) {
  const name = `${kind}-${index}`;
  if (state === null) return [];
  if (kind === "service") return service(name, endpoints[state]);
  if (kind === "secret") return tlsSecret(name, certificates[state]);

  const routes = Object.fromEntries(
    state.rules.map(([type, host, path, target]) => [`${type} ${host}${path}`, `service-${target}`]),
  );
  const tls = state.tls === null ? undefined : `secret-${state.tls}`;
  return ingress(name, routes, { tls, keys: { "ssl-redirect": String(state.redirects) } });
}

function answersOf(target: Ingresses) {
  return Promise.all(
    PROBES.map(async (address) => {
      const { status, from, certificate } = await target.get(address);
      return `${address}: ${status} ${from} ${certificate?.subject.CN}`;
    }),
  );
}

/** What a new HAProxy answers that has only the running one's files, moved to other ports. */
async function answersFromFiles() {
  const fresh = new Ingresses();
  const config = readFileSync(proxy.configFile, "utf8")
    .replaceAll(`${proxy.prefix}/var/run/haproxy`, tempDir())
    .replace(`127.0.0.1:${proxy.httpPort}`, `127.0.0.1:${fresh.httpPort}`)
    .replace(`127.0.0.1:${proxy.httpsPort}`, `127.0.0.1:${fresh.httpsPort}`);
  const haproxy = startProcess("haproxy", ["-f", tempFile(config)]);
  try {
    await eventually(async () => !haproxy.running || (await isListening(fresh.httpsPort)));
    return await answersOf(fresh);
  } finally {
    await haproxy.kill();
  }
}

beforeAll(async () => {
  endpoints = await Promise.all([0, 1, 2].map((number) => startEcho(`endpoint-${number}`)));
  certificates = await Promise.all(
    [0, 1, 2].map((number) => makeCertificate({ subject: `/CN=${number}`, altNames: ["DNS:*.w.test"] })),
  );
  proxy = await serveFolder({ "marker.yaml": service("marker", await startEcho("marker")) });
});

it("routes, after any sequence of changes, as a HAProxy freshly started from the files does", async () => {
  const objects = new Map<string, object>();
  let step = 0;

  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.array(change, { minLength: 1, maxLength: 4 }), { minLength: 6, maxLength: 8 }),
      async (batches) => {
        for (const batch of batches) {
          for (const one of batch) objects.set(`${one.kind}-${one.index}`, manifestOf(one));
          const marker = `step-${++step}.test`;
          proxy.folder.write("all.yaml", [
            ...objects.values(),
            ingress("marker", { [`${marker}/marker`]: "marker" }),
          ]);
          await proxy.answers(`http://${marker}/marker`, "marker");
        }
        await eventually(() =>
          readFileSync(`${proxy.prefix}/var/lib/haproxy/certloom/routes.map`, "utf8").includes(
            `step-${step}.`,
          ),
        );
        await eventually(async () => expect(await answersOf(proxy)).toEqual(await answersFromFiles()));
      },
    ),
    { seed: 6, numRuns: 4, endOnFailure: true },
  );

  // The model was kept up part by part, and must be that which a new Certloom builds whole.
  const kept = await answersOf(proxy);
  expect(new Set(kept.map((answer) => answer.split(": ")[1])).size).toBeGreaterThan(2);
  expect(await proxy.program.metrics()).toMatch(/updates_total\{status="full"\} [1-3]\n/);
  await proxy.program.stop();
  await proxy.start();
  expect(await answersOf(proxy)).toEqual(kept);
});
