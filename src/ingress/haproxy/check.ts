import { execFile } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Layout } from "./layout.js";

/** The reason in HAProxy's alerts, without the places in our files, which mean nothing to an object's owner. */
export function reasonIn(output: string): string {
  const alerts = output.split("\n").filter((line) => line.startsWith("[ALERT]"));
  const [first = output.trim() || "HAProxy gave no reason"] = alerts;
  return first
    .replace(/^\[ALERT\]\s*\(\d+\) : (config : )?/, "")
    .replace(/(parsing )?\[\/[^\]]*:\d+\] ?: ?/g, "")
    .replace(/\/\S+\/(?=[\w.-]+)/g, "");
}

/** Has HAProxy read a configuration file. It gives the reason if HAProxy refuses it. */
export function checkFile(path: string): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    execFile("haproxy", ["-c", "-f", path], { maxBuffer: 2 ** 28 }, (error, _, output) => {
      if (error?.code === "ENOENT")
        reject(new Error("haproxy is not on the PATH; install HAProxy 2.6 or later"));
      else resolve(error ? reasonIn(output) : undefined);
    });
  });
}

/** Whether HAProxy was built with a feature, such as `QUIC`. */
export function hasFeature(name: string): Promise<boolean> {
  return new Promise((resolve) => {
    execFile("haproxy", ["-cc", `feature(${name})`], (error) => resolve(!error));
  });
}

/** Like `checkFile`, for files that are not on disk. They are put in a folder of their own, out of a running HAProxy's way. */
export async function checkFiles(
  files: ReadonlyMap<string, string>,
  layout: Layout,
): Promise<string | undefined> {
  const scratch = `${dirname(layout.dataFolder)}/certloom-check`;
  const moved = (text: string): string => text.replaceAll(`${layout.dataFolder}/`, `${scratch}/`);
  const config = `${scratch}/haproxy.cfg`;
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  try {
    for (const [path, content] of files)
      writeFileSync(path === layout.configFile ? config : moved(path), moved(content));
    return await checkFile(config);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
