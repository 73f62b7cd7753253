import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { tryRun } from "../harness/index.js";

const WORKFLOWS = fileURLToPath(new URL("../../.github/workflows/", import.meta.url));

it.each(readdirSync(WORKFLOWS))("actionlint finds nothing wrong in %s", async (file) => {
  expect(await tryRun("actionlint", ["-no-color", WORKFLOWS + file])).toMatchObject({
    status: 0,
    stdout: "",
  });
});
