import { type Browser, chromium } from "playwright-core";
import { onCleanup } from "./cleanup.js";
import { run } from "./process.js";

/** Starts the Chromium on PATH, without a window. */
export async function startChromium(): Promise<Browser> {
  const executablePath = (await run("sh", ["-c", "command -v chromium"])).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  onCleanup(() => browser.close());
  return browser;
}
