import fc from "fast-check";
import { beforeAll, expect, it } from "vitest";
import {
  type Address,
  endpointSlice,
  ingress,
  type ServedFolder,
  serveFolder,
  service,
  startEcho,
} from "../harness/haproxy.js";
import { run } from "../harness/index.js";

/** These send equal requests to the same endpoint, so two proxies can be compared request by request. */
const HASHING = ["source", "uri", "url_param key", "hdr(x-key)", "hash path"];
/** HAProxy adds no server to a `static-rr` backend, so that one takes a reload, and has a test of its own. */
const IN_TURN = ["roundrobin", "leastconn"];
/** The empty text stands for the default. */
const RANDOM = ["", "random"];
const ALGORITHMS = [...HASHING, ...IN_TURN, ...RANDOM, "first"];

let proxy: ServedFolder;
let endpoints: Address[];
let step = 0;

const hostOf = (algorithm: string, group: string) =>
  `${algorithm.replace(/[^a-z]/g, "") || "default"}.${group}.test`;

function ingressesOf(group: string, algorithms = ALGORITHMS) {
  return algorithms.map((algorithm) => {
    const host = hostOf(algorithm, group);
    return ingress(host, { [host]: group }, { keys: algorithm ? { "balance-algorithm": algorithm } : {} });
  });
}

/** Gives the Service `app` these endpoints, and waits until the proxy has them. */
async function serve(numbers: readonly number[], algorithms = ALGORITHMS) {
  const marker = `step-${++step}.test`;
  proxy.folder.write("app.yaml", [
    service("app", []),
    numbers.map((number) => endpointSlice("app", endpoints[number], number)),
    ingressesOf("app", algorithms),
    ingress("marker", { [marker]: "seed" }),
  ]);
  await proxy.answers(`http://${marker}/`, "0");
  await proxy.program.until(async () => {
    // The columns are pxname and svname, and then status as the eighteenth.
    const rows = (await proxy.admin("show stat -1 4 -1")).split("\n").map((line) => line.split(","));
    const serving = rows.filter((row) => /^127/.test(row[1]) && row[17] !== "MAINT").map((row) => row[1]);
    const ports = serving
      .map((name) => Number(name.split("_")[1]))
      .filter((port) => port !== endpoints[0].port);
    expect(ports.sort()).toEqual(
      algorithms.flatMap(() => numbers.map((number) => endpoints[number].port)).sort(),
    );
  });
}

/** The endpoints that answer some requests, which come one at a time and differ in all that can be hashed. */
async function answerers(algorithm: string, count: number): Promise<string[]> {
  const requests = Array.from({ length: count }, (_, index) => [
    ...["--next", "-s", "-o", "/dev/null", "-w", "%header{x-echo}\n", "--noproxy", "*"],
    ...["-H", `host: ${hostOf(algorithm, "app")}`, "-H", `x-key: key-${index}`],
    ...(algorithm === "source" ? ["--interface", `127.0.1.${index + 1}`] : []),
    `http://127.0.0.1:${proxy.httpPort}/key-${index}?key=key-${index}`,
  ]);
  const stdout = await run("curl", requests.flat().slice(1));
  return stdout.trim().split("\n");
}

const distinct = (answers: string[]) => [...new Set(answers)].sort();

/** Checks how the algorithms that hash nothing spread requests. */
async function checkSpread(numbers: readonly number[]) {
  const names = numbers.map(String).sort();
  // In HAProxy 3.4, `leastconn` chooses among idle servers at random.
  for (const algorithm of IN_TURN)
    expect(distinct(await answerers(algorithm, 200)), algorithm).toEqual(names);
  for (const algorithm of RANDOM) {
    const answers = await answerers(algorithm, 300);
    expect(distinct(answers), algorithm).toEqual(names);
    const busiest = Math.max(...names.map((name) => answers.filter((answer) => answer === name).length));
    expect(busiest / answers.length, algorithm).toBeLessThan(3 / names.length);
  }
  expect(distinct(await answerers("first", 10))).toEqual([expect.toBeOneOf(names)]);
}

async function hashedChoices() {
  return Promise.all(
    HASHING.map(async (algorithm) => ({ algorithm, answers: await answerers(algorithm, 50) })),
  );
}

async function expectSameAfterRestart(numbers: readonly number[]) {
  await checkSpread(numbers);
  const atRunTime = await hashedChoices();
  for (const { algorithm, answers } of atRunTime)
    expect(distinct(answers).length, algorithm).toBeGreaterThan(numbers.length / 2);

  await proxy.program.stop();
  await proxy.start();
  expect(await hashedChoices()).toEqual(atRunTime);
}

const range = (first: number, count: number) => Array.from({ length: count }, (_, index) => first + index);

beforeAll(async () => {
  endpoints = await Promise.all(range(0, 21).map((number) => startEcho(String(number))));
  // With one backend of each algorithm running, the proxy has spares for more.
  proxy = await serveFolder({ "seed.yaml": [service("seed", endpoints[0]), ingressesOf("seed")] });
});

it("spreads a new Ingress over its ten endpoints as a freshly started proxy does, by every algorithm", async () => {
  const worker = await proxy.worker();
  await serve(range(1, 10));
  expect(await proxy.worker()).toBe(worker);
  await expectSameAfterRestart(range(1, 10));
});

it("does so after a rolling update of all ten", async () => {
  await serve(range(1, 10));
  const worker = await proxy.worker();
  for (const first of [2, 4, 7, 10, 11]) await serve(range(first, 10));
  expect(await proxy.worker()).toBe(worker);
  await expectSameAfterRestart(range(11, 10));
});

it("balances, after any sequence of changes to the endpoints, as a freshly started proxy does", async () => {
  const state = fc.shuffledSubarray(range(1, 20), { minLength: 3, maxLength: 10 });
  await fc.assert(
    fc.asyncProperty(fc.array(state, { minLength: 2, maxLength: 3 }), async (states) => {
      const worker = await proxy.worker();
      for (const numbers of states) await serve(numbers);
      expect(await proxy.worker()).toBe(worker);
      await expectSameAfterRestart(states.at(-1));
    }),
    { seed: 1, numRuns: 2, endOnFailure: true },
  );
});

it("spreads by static-rr too", async () => {
  for (const first of [1, 6]) {
    await serve(range(first, 10), ["static-rr"]);
    expect((await answerers("static-rr", 10)).sort()).toEqual(range(first, 10).map(String).sort());
  }
});
