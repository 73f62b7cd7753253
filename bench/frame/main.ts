import { readdirSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { cleanUp } from "../../test/harness/cleanup.js";
import { recentOutput } from "../../test/harness/process.js";
import type { Figure, Scenarios } from "./benchmark.js";

const { values, positionals: wanted } = parseArgs({
  options: { small: { type: "boolean" }, large: { type: "boolean" } },
  allowPositionals: true,
});
// Benchmarks compare with what a bare client does as the administrator.
process.env.CERTLOOM_TEST_AS_ADMIN = "1";

const small = values.small ?? false;
const tally = { met: 0, missed: 0, failed: 0 };

const all = await findScenarios();
const isNamedBy = (name: string, word: string) => name === word || name.startsWith(`${word}/`);
const unknown = wanted.find((word) => !all.some(({ name }) => isNamedBy(name, word)));
if (unknown) {
  console.error(
    `There is no benchmark "${unknown}". There are:\n${all.map(({ name }) => `  ${name}`).join("\n")}`,
  );
  process.exit(2);
}

console.log(
  `Node ${process.version} on ${availableParallelism()} x ${cpus()[0].model}, load ${loadavg()[0]}`,
);
for (const { name, run } of all) {
  if (wanted.length > 0 && !wanted.some((word) => isNamedBy(name, word))) continue;
  console.log(`\n${name}`);
  const started = Date.now();
  try {
    await run({ small, large: values.large ?? false, report });
  } catch (error) {
    tally.failed += 1;
    console.error(error, `\n${recentOutput(started)}`);
  }
  await cleanUp();
}

const verdict = small
  ? "Small sizes, so no target was judged"
  : `${tally.met} targets met, ${tally.missed} missed`;
console.log(`\n${verdict}; ${tally.failed} scenarios failed to run`);
process.exit(tally.missed + tally.failed > 0 ? 1 : 0);

async function findScenarios() {
  const folder = new URL("../", import.meta.url);
  const found = [];
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".ts"))) {
    const { scenarios }: { scenarios: Scenarios } = await import(new URL(file, folder).href);
    found.push(
      ...Object.entries(scenarios).map(([name, run]) => ({ name: `${file.slice(0, -3)}/${name}`, run })),
    );
  }
  return found;
}

function shown(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 10 ? 2 : 1 });
}

function report({ what, value, unit = "", atLeast, atMost }: Figure): void {
  const target = [
    atLeast !== undefined && `at least ${shown(atLeast)}`,
    atMost !== undefined && `at most ${shown(atMost)}`,
  ]
    .filter(Boolean)
    .join(", ");

  let verdict = "";
  if (target && !small) {
    const met = value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity);
    tally[met ? "met" : "missed"] += 1;
    verdict = met ? "met" : "MISSED";
  }
  console.log(
    `  ${what.padEnd(62)} ${shown(value).padStart(9)} ${unit.padEnd(6)} ${target.padEnd(14)} ${verdict}`.trimEnd(),
  );
}
