// The process that loads a PKCS#11 module. Its argument is the module's path, and its jobs come as messages.
import type { Job, JobResult } from "./jobs.js";

async function open(path: string): Promise<(job: Job) => JobResult> {
  try {
    // koffi is an optional dependency, so even this import may fail.
    const [{ Cryptoki }, { Tokens }] = await Promise.all([import("./cryptoki.js"), import("./tokens.js")]);
    const module = new Cryptoki(path);
    process.on("disconnect", () => module.close());
    const tokens = new Tokens(module);
    return (job) => tokens.run(job);
  } catch (error) {
    return () => ({ fault: "token", message: `--pkcs11-module cannot be used: ${(error as Error).message}` });
  }
}

const opening = open(process.argv[2] ?? "");
process.on("message", async (job: Job) => process.send?.((await opening)(job)));
// The threads of a module must not keep this process alive after the operator.
process.on("disconnect", () => setImmediate(() => process.exit()));
