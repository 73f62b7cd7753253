// Runs a command in namespaces of its own: no route out, no port in use, and no process left behind.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installAndBuild, root } from "./command.js";
import { provideTools } from "./tools.js";

/** When the first process of a PID namespace ends, the kernel ends all the others. */
const OWN_PROCESSES = ["--pid", "--fork", "--kill-child", "--mount-proc"];

/** Ways to unshare, best first. Containers often forbid a new /proc, and only root needs no user namespace. */
const isolations = [
  ["--net", ...OWN_PROCESSES],
  ["--map-root-user", "--net", ...OWN_PROCESSES],
  ["--net"],
  ["--map-root-user", "--net"],
];

/**
 * EndpointSlices refuse loopback addresses, so backends listen on 192.0.2.0/24 (RFC 5737).
 * The shell stays, to collect orphans.
 */
const INSIDE = 'ip link set lo up && ip addr add 192.0.2.1/24 dev lo && "$@"; exit $?';

/**
 * Installs what is missing, builds, and gives `work` a function that runs Node in the sandbox and
 * resolves to its exit status. `scratch` is a folder that lasts as long as `work`.
 */
export async function withSandbox(work) {
  if (process.platform !== "linux") throw new Error("The servers for tests and benchmarks need Linux.");
  installAndBuild();
  const tools = await provideTools();

  const scratch = mkdtempSync(join(tmpdir(), "certloom-"));
  const env = { ...process.env, ...tools, TMPDIR: scratch, CERTLOOM_TEST_RUN: scratch };
  try {
    return await work({ scratch, node: (args) => runInside([process.execPath, ...args], env) });
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function runInside(command, env) {
  const isolation = isolations.find(
    (flags) => spawnSync("unshare", [...flags, "true"], { env }).status === 0,
  );
  if (!isolation) {
    throw new Error(
      "Could not make a network namespace (unshare -rn). Allow user namespaces, or run as root.",
    );
  }

  const orphanProof = ["setpriv", "--pdeathsig", "KILL"];
  const [program, ...args] = [
    ...[...orphanProof, "unshare", ...isolation],
    ...["sh", "-c", INSIDE, "sh"],
    ...[...orphanProof, ...command],
  ];
  const child = spawn(program, args, { cwd: root, env, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill("SIGKILL"));

  const [status] = await once(child, "exit");
  return status ?? 1;
}
