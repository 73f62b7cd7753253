// npm run test:installs [-- WAY...]: installs Certloom outside the checkout as users do, and runs it.
// It needs the npm registry, which `npm test` cannot reach from its network namespace.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { followDockerfile } from "./installs/dockerfile.js";
import { installFromGit, installFromTarball } from "./installs/package.js";
import { main } from "./setup/command.js";
import { provideTools } from "./setup/tools.js";

const ways = { tarball: installFromTarball, git: installFromGit, dockerfile: followDockerfile };

await main(async () => {
  const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ways);
  const unknown = wanted.find((name) => !Object.hasOwn(ways, name));
  if (unknown) throw new Error(`"${unknown}" is none of: ${Object.keys(ways).join(", ")}`);

  Object.assign(process.env, await provideTools(), {
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
  });
  const passed = await Promise.all(wanted.map(tryWay));
  return passed.every(Boolean) ? 0 : 1;
});

async function tryWay(name) {
  const folder = mkdtempSync(join(tmpdir(), `certloom-${name}-`));
  const started = Date.now();
  try {
    await ways[name](folder);
    console.log(`${name}: works (${Math.round((Date.now() - started) / 1000)} s)`);
    return true;
  } catch (error) {
    console.error(`${name}: FAILED\n${error.message}\n${error.stdout ?? ""}`);
    return false;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
