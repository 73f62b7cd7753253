import { readFileSync } from "node:fs";
import { type Manifest, objectsIn } from "./manifests.js";
import { freePort } from "./network.js";
import { startProcess } from "./process.js";
import { tempDir, tempFile } from "./scratch.js";

/** A running Prometheus. */
export interface Prometheus {
  /** The alerts that fire, each with its `labels` and `annotations`. */
  firing(): Promise<Manifest[]>;
  /** The series that a query gives, each with its `metric` and `value`. */
  query(expression: string): Promise<Manifest[]>;
}

/** Starts a Prometheus that scrapes `url` each second, with the rules of a file, but without their waits. */
export async function startPrometheus(url: string, rulesFile: string): Promise<Prometheus> {
  const [rules] = objectsIn(readFileSync(rulesFile, "utf8"));
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [tempFile(JSON.stringify(rules, (key, value) => (key === "for" ? undefined : value)))],
    scrape_configs: [
      { job_name: "certloom", honor_labels: true, static_configs: [{ targets: [new URL(url).host] }] },
    ],
  };
  const address = `127.0.0.1:${freePort()}`;
  const program = startProcess("prometheus", [
    `--config.file=${tempFile(JSON.stringify(config))}`,
    `--storage.tsdb.path=${tempDir()}`,
    `--web.listen-address=${address}`,
    "--log.level=warn",
  ]);
  const ask = async (path: string): Promise<Manifest> =>
    ((await (await fetch(`http://${address}/api/v1/${path}`)).json()) as Manifest).data;

  await program.until(() => ask("alerts"));
  return {
    firing: async () => (await ask("alerts")).alerts.filter(({ state }: Manifest) => state === "firing"),
    query: async (query) => (await ask(`query?${new URLSearchParams({ query })}`)).result,
  };
}
