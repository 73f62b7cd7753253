import { freePort, isListening } from "./network.js";
import { startProcess } from "./process.js";

/** Starts moto, an imitation of AWS that we did not write, and gives its URL. It lasts until the test file ends. */
export async function startMoto(): Promise<string> {
  const program = process.env.CERTLOOM_TEST_MOTO;
  if (!program) throw new Error("CERTLOOM_TEST_MOTO is not set: run the tests with npm test");
  const port = freePort();
  const server = startProcess(program, ["--host", "127.0.0.1", "--port", String(port)], { quiet: true });
  await server.until(() => isListening(port), { timeout: 200_000 });
  return `http://127.0.0.1:${port}`;
}
