// npm run test:proxy -- HAPROXY [FILES AND VITEST OPTIONS]: the proxy's tests on any build of HAProxy.
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { main, runCommand } from "./setup/command.js";

await main(() => {
  const [given, ...rest] = process.argv.slice(2);
  if (!given) throw new Error("Name the program: npm run test:proxy -- PATH/haproxy");
  const program = resolve(process.env.INIT_CWD ?? ".", given);
  runCommand(program, ["-v"]);

  const folder = mkdtempSync(join(tmpdir(), "certloom-haproxy-"));
  try {
    symlinkSync(program, join(folder, "haproxy"));
    process.env.PATH = [folder, process.env.PATH].join(delimiter);
    const namesFiles = rest.some((word) => word.startsWith("test/"));
    const files = namesFiles ? [] : ["test/ingress", "test/gateway"];
    runCommand(process.execPath, ["scripts/test.js", ...files, ...rest]);
    return 0;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
});
