import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import type { Address } from "../../test/harness/haproxy.js";
import { freeAddress, freePort, isListening, startProcess, tempDir } from "../../test/harness/index.js";
import { secondsFor } from "../frame/benchmark.js";
import { certificateFor, hostName } from "./hosts.js";

const DEFAULTS = "defaults\n mode http\n timeout connect 5s\n timeout client 50s\n timeout server 50s\n";

/** Endpoints that cost next to nothing. Each answers with its index in `x-echo`. */
export async function startEndpoints(count: number): Promise<Address[]> {
  const host = freeAddress();
  const addresses = Array.from({ length: count }, () => ({ host, port: freePort() }));
  const sections = addresses.map(
    ({ port }, index) =>
      `frontend f${index}\n bind ${host}:${port}\n http-request return status 200 hdr x-echo ${index}\n`,
  );
  const folder = tempDir({
    "haproxy.cfg": `global\n nbthread 1\n maxconn 4000\n${DEFAULTS}${sections.join("")}`,
  });
  await startProcess("haproxy", ["-f", `${folder}/haproxy.cfg`]).until(() =>
    isListening(addresses[0].port, host),
  );
  return addresses;
}

/** A HAProxy with the least configuration that serves this many hosts, each with a certificate and a backend. */
export async function startPlainProxy(hosts: number, backend: Address) {
  const folder = tempDir();
  const port = freePort();
  const indexes = Array.from({ length: hosts }, (_, index) => index);
  const write = (name: string, line: (index: number) => string) =>
    writeFileSync(`${folder}/${name}`, indexes.map(line).join(""));

  for (const index of indexes) {
    const { cert, key } = await certificateFor(hostName(index));
    writeFileSync(`${folder}/${index}.pem`, cert + key);
  }
  write("list", (index) => `${folder}/${index}.pem ${hostName(index)}\n`);
  write("map", (index) => `${hostName(index)} b${index}\n`);
  write("backends.cfg", (index) => `backend b${index}\n server s ${backend.host}:${backend.port}\n`);
  writeFileSync(
    `${folder}/a.cfg`,
    `global\n maxconn 2000\n${DEFAULTS}frontend f\n bind 127.0.0.1:${port} ssl crt-list ${folder}/list\n` +
      ` use_backend %[req.hdr(host),field(1,:),lower,map(${folder}/map)]\n`,
  );

  const program = startProcess("haproxy", ["-W", "-S", `${folder}/master`, "-f", folder]);
  const ask = (command: string) => text(connect(`${folder}/master`).end(`${command}\n`)).catch(() => "");
  const hasReloaded = async (times: number) =>
    new RegExp(`master +${times} .*\n# workers\n\\d`).test(await ask("show proc"));
  await program.until(() => hasReloaded(0));

  let reloads = 0;
  const reload = () =>
    secondsFor(async () => {
      await ask("reload");
      reloads += 1;
      await program.until(() => hasReloaded(reloads), { interval: 10 });
    });
  return { port, program, reload };
}
