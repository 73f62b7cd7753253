import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { caIssuer, certificate } from "../certificates/objects.js";
import { makeCA, makeFolder, startCertloom, startProcess, tempDir } from "../harness/index.js";
import { Chance, isLong, seed } from "./chance.js";
import { isPair } from "./witness.js";

const [count, kills] = isLong ? [1000, 10] : [30, 2];
const names = Array.from({ length: count }, (_, index) => `site-${index}`);
const timeout = isLong ? 1_800_000 : 240_000;

/** A small disk, in a mount namespace of its own: its path there, and the way to it from here. */
async function smallDisk() {
  const inside = tempDir();
  const script = `mount -t tmpfs -o size=${count * 128 + 2048}k none "$0" && echo mounted && exec sleep infinity`;
  const holder = startProcess("unshare", ["--mount", "sh", "-c", script, inside]);
  await holder.waitForOutput("mounted");
  const enter = { node: "nsenter", nodeFlags: ["--target", String(holder.pid), "--mount", process.execPath] };
  return { inside, outside: `/proc/${holder.pid}/root${inside}`, enter };
}

it(`keeps every Secret whole through kill -9 and a full disk (seed ${seed})`, { timeout }, async () => {
  const chance = new Chance();
  const disk = await smallDisk();
  const folder = makeFolder({ "ca.yaml": caIssuer(await makeCA()) });
  const secrets = join(disk.outside, "state/secrets/default");

  const local = (...flags) =>
    startCertloom(["local", folder.manifests, "--state", join(disk.inside, "state"), ...flags], disk.enter);
  const ask = (round) =>
    folder.write(
      "sites.yaml",
      names.map((name) => certificate(name, { duration: `${100 + round}h` })),
    );
  const read = (name, key) =>
    existsSync(join(secrets, name, key)) ? readFileSync(join(secrets, name, key), "utf8") : "";
  const broken = () => names.filter((name) => !isPair(read(name, "tls.crt"), read(name, "tls.key")));
  const issuing = (program, least) =>
    program.until(() => program.output.split("Issued revision").length > least, { timeout, interval: 10 });

  ask(0);
  expect(await local("--once").ended).toMatchObject({ status: 0 });

  for (let round = 1; round <= kills; round++) {
    ask(round);
    const program = local();
    await issuing(program, 1 + (chance.next() * count) / 2);
    await program.kill();
    expect(broken()).toEqual([]);
  }

  ask(kills + 1);
  const program = local();
  await issuing(program, 1);
  const filler = join(disk.outside, "filler");
  expect(() => writeFileSync(filler, Buffer.alloc(count * 256 * 1024))).toThrow(/ENOSPC/);
  ask(kills + 2);
  await program.waitForOutput(/ENOSPC|no space/i);
  await program.kill();
  expect(broken()).toEqual([]);

  rmSync(filler);
  expect(await local("--once").ended).toMatchObject({ status: 0 });
  expect(broken()).toEqual([]);
  expect(readdirSync(secrets).sort()).toEqual(["ca", ...names].sort());
});
