// npm run bench [-- NAME... --small --large]: installs what is missing, builds, and runs the benchmarks of bench/.
import { main } from "./setup/command.js";
import { withSandbox } from "./setup/sandbox.js";

await main(() =>
  withSandbox(({ node }) => node(["--import=tsx", "bench/frame/main.ts", ...process.argv.slice(2)])),
);
