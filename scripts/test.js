// npm test [-- FILES AND VITEST OPTIONS]: installs what is missing, builds, and runs the tests.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { main } from "./setup/command.js";
import { withSandbox } from "./setup/sandbox.js";

await main(() =>
  withSandbox(async ({ node, scratch }) => {
    const report = join(scratch, "report.json");
    const status = await node([
      "node_modules/vitest/vitest.mjs",
      "run",
      "--reporter=default",
      "--reporter=json",
      `--outputFile.json=${report}`,
      ...process.argv.slice(2),
    ]);

    const files = existsSync(report) ? JSON.parse(readFileSync(report, "utf8")).testResults : [];
    const passed = sum(files.map((file) => count(file, "passed")));
    // A file that did not load, a hook that threw and a run that broke off each count as a failure.
    const failed = sum(files.map((file) => count(file, "failed") || Number(file.status === "failed")));
    console.log(`${passed} passed, ${failed || Number(status !== 0)} failed`);
    return status;
  }),
);

function count(file, status) {
  return file.assertionResults.filter((test) => test.status === status).length;
}

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
