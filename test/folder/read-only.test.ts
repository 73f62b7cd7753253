import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { certloom, makeFolder, run } from "../harness/index.js";
import { certificate, selfSigned, snapshot } from "./stores.js";

/** Tests run as root, whom modes do not bind. Each of these gives the options that run Certloom without write access. */
const ways = {
  async mount(state: string) {
    const script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"';
    return { node: "unshare", nodeFlags: ["--mount", "sh", "-c", script, state, process.execPath] };
  },
  async modes(state: string) {
    await run("chmod", ["-R", "a-w", state]);
    return {
      node: "setpriv",
      nodeFlags: ["--bounding-set=-dac_override", "--inh-caps=-all", process.execPath],
    };
  },
};

describe.concurrent("a state folder that is read-only", () => {
  it.each(Object.keys(ways))("by its %s shows its status, and refuses a write by name", async (way) => {
    const folder = makeFolder({ "all.yaml": [selfSigned, certificate("a")] });
    const local = await folder.start();
    await local.until(async () => (await folder.command("status", "a")).status === 0);
    const whileRunning = await ways[way](folder.state);
    const command = (options, ...args: string[]) => certloom([...args, "--state", folder.state], options);
    const ready = { status: 0, stdout: expect.stringMatching(/default +a +True/), stderr: "" };
    expect(await command(whileRunning, "status")).toEqual(ready);

    // A backup may leave out the lock's folder.
    await local.stop();
    rmSync(join(folder.state, "lock"), { recursive: true });
    const options = await ways[way](folder.state);
    const before = snapshot(folder.state);
    expect(await command(options, "status")).toEqual(ready);
    expect((await command(options, "explain", "a")).status).toBe(0);
    const refused = await command(options, "renew", "a");
    expect([refused.status, refused.stdout + refused.stderr]).toEqual([
      1,
      expect.stringContaining("is read-only"),
    ]);
    expect(snapshot(folder.state)).toEqual(before);
  });
});
