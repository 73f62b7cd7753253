// node scripts/record-release.js: records this checkout's release for the tests of test/promises.
import { main } from "./setup/command.js";
import { withSandbox } from "./setup/sandbox.js";

await main(() => withSandbox(({ node }) => node(["--import=tsx", "test/promises/record.ts"])));
