import { X509Certificate } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startSetting } from "../acme/setting.js";
import { startAcmeProxy } from "../harness/acme-proxy.js";
import { ServedFolder, startEcho } from "../harness/haproxy.js";
import { freeAddress, makeCA, makeFolder, startCertloom } from "../harness/index.js";
import { Chance, isLong, seed } from "./chance.js";
import {
  challengeRecords,
  issuersAndIngress,
  ordersByName,
  privateCertificates,
  privateNames,
  publicCertificates,
  publicNames,
  sharing,
} from "./objects.js";
import { smallDisk } from "./small-disk.js";
import { isPair, Witness } from "./witness.js";

const kills = isLong ? 6 : 2;
const patience = { timeout: isLong ? 600_000 : 120_000, interval: 20 };
const names = [...privateNames, ...publicNames];
const reader = {
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name: "reader", labels: { reader: "true" } },
};

it(`loses nothing through kill -9 and a full disk, and converges (seed ${seed})`, {
  timeout: 3 * patience.timeout,
}, async () => {
  const chance = new Chance();
  const [disk, setting, ca, echo] = await Promise.all([
    smallDisk(names.length * 128 + 2048),
    startSetting({ "example.test": "" }),
    makeCA(),
    startEcho("web", freeAddress()),
  ]);
  const acme = await startAcmeProxy(setting.pebble);
  const folder = makeFolder({
    "rest.yaml": [...issuersAndIngress({ ca, setting, acme, echo }), reader, ...sharing("default")],
  });
  const served = new ServedFolder(folder);
  const local = (...flags) =>
    startCertloom(
      [
        ...["local", folder.manifests, "--state", disk.inside, "--trust-namespace=default"],
        ...[...setting.flags, ...flags],
      ],
      disk.enter,
    );
  const serve = () => {
    const ports = [`--http-port=${served.httpPort}`, `--https-port=${served.httpsPort}`];
    served.program = local("--serve", ...ports, `--local-filesystem-prefix=${served.prefix}`);
    return served.program;
  };

  // Each round has the private Certificates issued again, for another lifetime, and adds public ones.
  const ask = (round) =>
    folder.write("sites.yaml", [
      ...publicCertificates.slice(0, Math.ceil(((round + 1) / (kills + 3)) * publicNames.length)),
      ...privateCertificates({ duration: `${100 + round}h` }),
    ]);
  const issued = (program, least) =>
    program.until(() => program.output.split("Issued revision").length > least, patience);
  const read = (path, key) => readFileSync(join(disk.outside, path, key), "utf8");
  const listed = (path) =>
    existsSync(join(disk.outside, path)) ? readdirSync(join(disk.outside, path)) : [];
  const expectAllWhole = () => {
    const isThere = (name) => existsSync(join(disk.outside, "secrets/default", name, "tls.crt"));
    const issuedSoFar = [...privateNames, ...publicNames.filter(isThere)];
    const secrets = [...issuedSoFar.map((name) => `secrets/default/${name}`), "secrets/reader/site-0"];
    expect(secrets.filter((path) => !isPair(read(path, "tls.crt"), read(path, "tls.key")))).toEqual([]);
    expect(read("configmaps/reader/roots", "ca.crt").trim()).toBe(ca.cert.trim());
  };

  ask(0);
  expect(await local("--once").ended).toMatchObject({ status: 0 });
  let program = serve();
  await served.answers("https://site-0.test/", "web", { ca: ca.cert });
  const witness = new Witness();
  witness.load(() => served.get("https://site-0.test/", { ca: ca.cert }));
  void witness.read(privateNames.map((name) => join(disk.outside, "secrets/default", name)));

  for (let round = 1; round <= kills; round++) {
    ask(round);
    await issued(program, 1 + (chance.next() * privateNames.length) / 2);
    await program.kill();
    expectAllWhole();
    program = serve();
  }

  ask(kills + 1);
  await issued(program, 1);
  ask(kills + 2);
  // Each renewal frees the version before last, so the disk must be filled until a write meets it full.
  await program.until(() => {
    disk.fill();
    return program.output.includes("ENOSPC");
  }, patience);
  await program.kill();
  expectAllWhole();

  program = serve();
  await program.until(() => program.output.includes("ENOSPC"), patience);
  disk.free();
  const lifetime = (name) => {
    const { validFrom, validTo } = new X509Certificate(read(`secrets/default/${name}`, "tls.crt"));
    return Math.round((Date.parse(validTo) - Date.parse(validFrom)) / 3_600_000);
  };
  await program.until(
    async () => {
      expect(privateNames.find((name) => lifetime(name) !== 102 + kills)).toBeUndefined();
      const chain = read("secrets/default/site-0", "tls.crt");
      expect(read("secrets/reader/site-0", "tls.crt")).toBe(chain);
      const { certificate } = await served.get("https://site-0.test/", { ca: ca.cert });
      expect(certificate.raw).toEqual(new X509Certificate(chain).raw);
    },
    { ...patience, interval: 500 },
  );
  witness.stop();
  await program.stop();
  expect(witness.violations).toEqual([]);
  expect(Math.min(witness.served, witness.judged)).toBeGreaterThan(0);

  expect(await local("--once").ended).toMatchObject({ status: 0 });
  expectAllWhole();
  expect(listed("secrets/default").sort()).toEqual(["account", "ca", "tsig", ...names].sort());
  expect(listed("objects/certificaterequests.cert-manager.io/default")).toHaveLength(names.length);
  expect(listed("objects/challenges.acme.cert-manager.io/default")).toEqual([]);
  expect(await challengeRecords(setting)).toEqual([]);
  expect(ordersByName(acme)).toEqual(publicNames.map(() => 1));
});
