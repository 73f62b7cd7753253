// npm run test:lts: the unit tests on the Node that the container image runs.
import { main, runCommand } from "./setup/command.js";
import { provideTools } from "./setup/tools.js";

await main(async () => {
  const { CERTLOOM_TEST_NODE_LTS: node } = await provideTools();
  runCommand(node, ["node_modules/vitest/vitest.mjs", "run", "--project=unit", ...process.argv.slice(2)]);
  return 0;
});
