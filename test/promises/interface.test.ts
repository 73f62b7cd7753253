import { describe, expect, it } from "vitest";
import { certloom, objectsIn, renderChart } from "../harness/index.js";
import { chartValues, commandFacts, crdFacts, exportFacts, pathFacts } from "./declared-interface.js";
import { lostFacts, recordedReleases } from "./releases.js";

describe.each(recordedReleases())("a program written against release $version", (release) => {
  it("finds its commands, arguments, flags and defaults", async () => {
    expect(lostFacts(release.lines("commands.txt"), await commandFacts())).toEqual([]);
  });

  it("finds the library's exports", async () => {
    expect(lostFacts(release.lines("exports.txt"), await exportFacts())).toEqual([]);
  });

  it("finds the fields of the CRDs, and need not set more of them", async () => {
    const today = crdFacts(objectsIn((await certloom(["crds"])).stdout));
    expect(lostFacts(crdFacts(release.objects("chart.jsonl")), today)).toEqual([]);
  });

  it("finds the chart's values with their defaults, and the objects that they gave", async () => {
    const [values] = release.objects("chart-values.jsonl");
    const defaults = (all) => pathFacts(all, JSON.stringify);
    expect(lostFacts(defaults(values), defaults(chartValues()))).toEqual([]);

    const names = (objects) => objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
    const today = objectsIn(await renderChart("certloom", "cert-manager", values));
    expect(lostFacts(names(release.objects("chart.jsonl")), names(today))).toEqual([]);
  });
});
