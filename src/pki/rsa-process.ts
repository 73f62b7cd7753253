import { execFile } from "node:child_process";
import { promisify } from "node:util";

/**
 * What the child runs. It writes the key to a pipe. It kills itself when its input closes, which
 * means that its parent has died: an ordinary exit would wait for the key.
 */
const PROGRAM = `
process.stdin.on("end", () => process.kill(process.pid, "SIGKILL")).resume();
require("node:crypto").generateKeyPair("rsa", { modulusLength: Number(process.argv[1]) }, (error, _, key) => {
  if (error) throw error;
  process.stdout.write(key.export({ type: "pkcs8", format: "pem" }), () => process.exit());
});
`;

/**
 * Makes an RSA key in a child process, and resolves to its PEM. `signal` kills the child. A thread
 * cannot be stopped while it makes a key, and the process cannot even exit before the thread is done.
 */
export async function generateRsaInProcess(size: number, signal?: AbortSignal): Promise<string> {
  const args = ["--input-type=commonjs", "--eval", PROGRAM, String(size)];
  try {
    const { stdout } = await promisify(execFile)(process.execPath, args, { signal, killSignal: "SIGKILL" });
    return stdout;
  } catch (error) {
    signal?.throwIfAborted();
    // The error itself is not passed on, since it holds the child's output.
    const { code, signal: killedBy } = error as { code?: string | number; signal?: string };
    throw new Error(`the process that makes an RSA ${size} key ended with ${killedBy ?? code}`);
  }
}
