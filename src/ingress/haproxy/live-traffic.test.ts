import { expect, it } from "vitest";
import { newProxySettings } from "../model/settings.js";
import type { Admin } from "./admin.js";
import { renderConfiguration } from "./configuration.js";
import { layoutUnder } from "./layout.js";
import { LiveTraffic } from "./live-traffic.js";
import { namesOf } from "./traffic-names.js";

const use = (route: string) => ({
  namespace: "shop",
  kind: "Ingress",
  route,
  service: "web",
  backendId: "",
  needsEndpoints: true,
  countsTraffic: true,
});

it("gives a spare's next route none of its past, and goes on when counts are cleared", async () => {
  let requests = 0;
  const admin = { ask: async () => `# pxname,stot,hrsp_2xx,mode\n_spare_0,${requests},${requests},http` };
  const layout = layoutUnder("/");
  const frame = { settings: newProxySettings(), listeners: new Map(), expected: [], challengePort: 0 };
  const configuration = renderConfiguration(frame, [], layout);
  const traffic = new LiveTraffic(admin as unknown as Admin, layout, configuration, new Map());

  await traffic.rename("_spare_0", "a", use("first"));
  requests = 10;
  await traffic.rename("_spare_0", "b", use("second"));
  for (requests of [13, 1]) await traffic.read();
  expect([...traffic.totals.values()].map(({ names, counts }) => [names.route, counts.hrsp_2xx])).toEqual([
    ["first", 10],
    ["second", 4],
  ]);
});

it("lists up to four routes that share a backend", () => {
  expect(namesOf([..."baab"].map(use))).toMatchObject({ route: "a,b", service: "web" });
  expect(namesOf([..."abcde"].map(use))).toMatchObject({ route: "(many)", namespace: "shop" });
});
