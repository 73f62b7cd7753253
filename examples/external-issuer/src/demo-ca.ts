// A stand-in for your CA, built on openssl. It makes a new root each time it starts.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";

/** A server, not yet listening, with `GET /root` and `POST /sign?days=N`. */
export function demoCa(token: string): Server {
  const cwd = mkdtempSync(join(tmpdir(), "demo-ca-"));
  const openssl = (args: string[], input?: string): string =>
    execFileSync("openssl", args, { cwd, input, encoding: "utf8", stdio: "pipe" });

  openssl([
    ...["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
    ...["-subj", "/CN=Demo CA", "-days", "3650", "-keyout", "ca.key", "-out", "ca.crt"],
  ]);
  writeFileSync(join(cwd, "leaf.cnf"), "basicConstraints=critical,CA:false\n");

  async function answer(request: IncomingMessage): Promise<[status: number, body: string]> {
    if (request.headers.authorization !== `Bearer ${token}`) return [401, "wrong token"];
    const { pathname, searchParams } = new URL(request.url ?? "/", "http://ca");
    if (pathname === "/root") return [200, readFileSync(join(cwd, "ca.crt"), "utf8")];

    const signing = [
      ...["x509", "-req", "-CA", "ca.crt", "-CAkey", "ca.key", "-copy_extensions", "copy"],
      ...["-extfile", "leaf.cnf", "-set_serial", `0x${randomBytes(16).toString("hex")}`],
      ...["-days", String(Number(searchParams.get("days")))],
    ];
    return [200, openssl(signing, await text(request))];
  }

  return createServer(async (request, response) => {
    const [status, body] = await answer(request).catch(() => [400, "openssl refuses the request"] as const);
    response.writeHead(status).end(body);
  }).on("close", () => rmSync(cwd, { recursive: true }));
}
