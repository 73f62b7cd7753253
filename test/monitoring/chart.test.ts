import { describe, expect, it } from "vitest";
import { objectsIn, renderChart } from "../harness/index.js";

describe("the chart's ServiceMonitor", () => {
  /** The job that its relabelling gives the operator's Service and the proxies'. */
  async function jobsWith(monitoring) {
    const values = { ingress: { enabled: true }, monitoring: { serviceMonitor: true, ...monitoring } };
    const objects = objectsIn(await renderChart("certloom", "pki", values));
    const [{ relabelings = [] }] = objects.find(({ kind }) => kind === "ServiceMonitor").spec.endpoints;
    // How Prometheus names the labels of a Service that it has discovered.
    const discovered = (label) => `__meta_kubernetes_service_label_${label.replace(/\W/g, "_")}`;

    return ["certloom-metrics", "certloom-ingress-metrics"].map((name) => {
      const { labels } = objects.find(({ metadata }) => metadata.name === name).metadata;
      const applies = ({ sourceLabels: [source], regex, targetLabel }) =>
        targetLabel === "job" &&
        Object.entries(labels).some(([label, value]) => discovered(label) === source && value === regex);
      return relabelings.find(applies)?.replacement;
    });
  }

  it("lets a scrape take as long as monitoring.interval", async () => {
    const values = { monitoring: { serviceMonitor: true, interval: "2m" } };
    const objects = objectsIn(await renderChart("certloom", "pki", values));
    const [endpoint] = objects.find(({ kind }) => kind === "ServiceMonitor").spec.endpoints;
    expect(endpoint).toMatchObject({ interval: "2m", scrapeTimeout: "2m" });
  });

  it("gives monitoring.jobName to the operator alone, and renames nothing without it", async () => {
    expect(await jobsWith({ jobName: "cert-manager" })).toEqual(["cert-manager", undefined]);
    expect(await jobsWith({})).toEqual([undefined, undefined]);
  });
});
