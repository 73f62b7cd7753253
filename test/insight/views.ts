import { expect } from "vitest";
import { explain } from "../../src/insight/explain/explain.js";
import { Lookup } from "../../src/insight/objects/lookup.js";
import type { Manifest } from "../harness/index.js";

/** What `explain` says, asked in this process: starting the program for each look would take most of the time. */
export function explainIn(store, subject) {
  const namespaces = { clusterResourceNamespace: "cert-manager", trustNamespace: "cert-manager" };
  return explain({ lookup: new Lookup(store), now: new Date(), operator: "running", ...namespaces }, subject);
}

/** All that the status page is told when it opens. */
export async function firstUpdate(url: string): Promise<Manifest> {
  return JSON.parse((await (await fetch(`${url}updates`)).text()).split("data: ")[1]);
}

/** The labels and the value of each series of one metric. */
export function seriesIn(metrics: string, name: string): Manifest[] {
  return [...metrics.matchAll(new RegExp(`^${name}\\{(.*)\\} (\\S+)$`, "gm"))].map(([, labels, value]) => ({
    ...Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, label, text]) => [label, text])),
    value: Number(value),
  }));
}

/**
 * Asks `status`, `explain`, the page and the metrics about the Certificate `web` of each namespace, and expects
 * one answer from all four. It resolves to that answer, by namespace.
 */
export async function agreedVerdicts({
  command,
  store,
  pageUrl,
  metrics,
}): Promise<Record<string, Manifest>> {
  const { certificates } = JSON.parse((await command("status", "-A", "-o", "json")).stdout);
  const [{ changed: rows }, text] = await Promise.all([firstUpdate(pageUrl), metrics()]);
  const healths = seriesIn(text, "certloom_certificate_health");
  const ends = seriesIn(text, "certloom_certificate_expires_timestamp_seconds");
  const verdictIn = ({ health, expires, findings, reason }: Manifest = {}) => ({
    health,
    reason: (findings ? findings[0]?.reason : reason) || undefined,
    expires: expires ? new Date(expires).getTime() : undefined,
  });

  const verdicts = {};
  for (const listed of certificates.filter(({ name }) => name === "web")) {
    const { namespace, name } = listed;
    const isIt = (each) => each.namespace === namespace && each.name === name;
    const status = verdictIn(listed);
    expect(
      {
        explain: verdictIn(await explainIn(store, { kind: "certificate", namespace, name })),
        page: verdictIn(rows.find(isIt)),
        metrics: verdictIn({ ...healths.find(isIt), expires: ends.find(isIt)?.value * 1000 }),
      },
      namespace,
    ).toEqual({ explain: status, page: status, metrics: status });
    verdicts[namespace] = status;
  }
  return verdicts;
}
