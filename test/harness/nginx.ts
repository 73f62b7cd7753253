import { isListening } from "./network.js";
import { type Process, startProcess } from "./process.js";
import { tempDir } from "./scratch.js";

/** Starts Debian's nginx with these lines in its `http` block, and waits until it listens at `port`. */
export async function startNginx(http: string, port: number, workers = 0): Promise<Process> {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (use) => `${use}_temp_path ${use};`,
  );
  const folder = tempDir({
    "nginx.conf": [
      "daemon off; pid nginx.pid; user root; worker_rlimit_nofile 8192;",
      workers > 0 ? `worker_processes ${workers};` : "master_process off;",
      "events { worker_connections 4096; multi_accept on; }",
      `http { access_log off; ${temporary.join(" ")}\n${http}\n}`,
    ].join("\n"),
  });
  const program = startProcess("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  await program.until(() => isListening(port));
  return program;
}
