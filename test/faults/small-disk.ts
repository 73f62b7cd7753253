import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startProcess, tempDir } from "../harness/index.js";

/** A file system that can be filled, in a mount namespace of its own. */
export async function smallDisk(kibibytes: number) {
  const inside = tempDir();
  const script = `mount -t tmpfs -o size=${kibibytes}k none "$0" && echo mounted && exec sleep infinity`;
  const holder = startProcess("unshare", ["--mount", "sh", "-c", script, inside]);
  await holder.waitForOutput("mounted");
  const outside = `/proc/${holder.pid}/root${inside}`;
  const filler = join(outside, "filler");

  return {
    /** Its path in that namespace, and the way to it from here. */
    inside,
    outside,
    /** The options that run Certloom in that namespace. */
    enter: { node: "nsenter", nodeFlags: ["--target", String(holder.pid), "--mount", process.execPath] },

    /** Takes all the space that is free now. */
    fill() {
      try {
        for (;;) appendFileSync(filler, Buffer.alloc(1024 * 1024));
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    },

    free: () => rmSync(filler),
  };
}
