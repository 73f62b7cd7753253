import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freeAddress } from "./network.js";
import { type Process, run, startProcess } from "./process.js";
import { tempDir } from "./scratch.js";

/** The TSIG algorithms that the server has a key for. Each key is named after its hash. */
const HASHES = ["md5", "sha1", "sha256", "sha512"];

export interface BindOptions {
  /** Each zone's records, in zone file syntax. Its SOA record and the nameserver `ns` are added. */
  zones: Record<string, string>;
  /** A free one unless given. */
  address?: string;
  /** Zones that fail to load, so that every question about them gets SERVFAIL. */
  brokenZones?: string[];
}

/** A running BIND: authoritative for its zones, on port 53 of an address of its own. */
export interface Bind {
  address: string;
  /** `ADDRESS:53` */
  nameserver: string;
  /** The secret of every TSIG key, in base64. The keys `md5`, `sha1`, `sha256` and `sha512` may change anything. */
  tsigSecret: string;
  process: Process;
  /** The values of a name's TXT records, as dig finds them. */
  txt(name: string): Promise<string[]>;
  /** Has nsupdate make changes to one zone, such as `add a.example.test 1 TXT v`. */
  update(...changes: string[]): Promise<void>;
}

/** Starts BIND, which lasts until the test file ends. */
export async function startBind({
  zones,
  address = freeAddress(),
  brokenZones = [],
}: BindOptions): Promise<Bind> {
  const folder = tempDir();
  const tsigSecret = randomBytes(32).toString("base64");
  const keys = HASHES.map((hash) => `key ${hash};`).join(" ");

  for (const [zone, records] of Object.entries(zones)) {
    const head = `$TTL 1\n@ SOA ns admin 1 60 60 600 1\n@ NS ns\nns A ${address}\n`;
    writeFileSync(join(folder, zone), `${head}${records.replace(/^\s+/gm, "")}\n`);
  }
  const config = [
    ...HASHES.map((hash) => `key ${hash} { algorithm hmac-${hash}; secret "${tsigSecret}"; };`),
    `options { directory "${folder}"; pid-file none; session-keyfile none;`,
    `  listen-on port 53 { ${address}; }; listen-on-v6 { none; };`,
    "  recursion no; dnssec-validation no; notify no; allow-transfer { none; }; };",
    "controls { };",
    ...[...Object.keys(zones), ...brokenZones].map(
      (zone) => `zone "${zone}" { type primary; file "${zone}"; allow-update { ${keys} }; };`,
    ),
  ];
  writeFileSync(join(folder, "named.conf"), config.join("\n"));

  // BIND listens only on addresses that an interface has by name, not on all of a local range.
  await run("ip", ["address", "replace", `${address}/32`, "dev", "lo"]);
  const named = startProcess("named", ["-g", "-4", "-n", "1", "-c", join(folder, "named.conf")], {
    quiet: true,
  });
  await named.waitForOutput(/ running$/m);

  return {
    address,
    nameserver: `${address}:53`,
    tsigSecret,
    process: named,
    async txt(name) {
      const answer = await run("dig", [`@${address}`, "+short", name, "TXT"]);
      return [...answer.matchAll(/^"(.*)"$/gm)].map(([, value]) => value).sort();
    },
    async update(...changes) {
      const input = [`server ${address}`, ...changes.map((change) => `update ${change}`), "send\n"].join(
        "\n",
      );
      await run("nsupdate", ["-y", `hmac-sha256:sha256:${tsigSecret}`], { input });
    },
  };
}
