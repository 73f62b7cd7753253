import { expect, it } from "vitest";
import { newBackend } from "./backend.js";
import { Model } from "./model.js";
import { ANY_HOST, catchAll, type HttpRoute } from "./routing.js";

function routeOf(namespace: string | undefined, name: string, more: Partial<HttpRoute> = {}): HttpRoute {
  const owner = namespace ? { apiVersion: "", kind: "Ingress", metadata: { namespace, name } } : undefined;
  return { ...catchAll({ port: 80, host: ANY_HOST, owner }, newBackend(name), more.rank ?? 0), ...more };
}

/** The namespaces are of one age, so `a` has the host. */
function settle(...routes: HttpRoute[]) {
  const model = new Model();
  model.set("all", { routes });
  const site = model.site("80/", undefined);
  return {
    order: site.routes.map(({ backends }) => backends[0]?.backend.name),
    lost: site.omissions?.length,
  };
}

it("puts a guest's default backend after the owner's, and before the operator's", () => {
  const others = [routeOf(undefined, "operator", { rank: 2 }), routeOf("b", "guest", { rank: 1 })];
  const path = routeOf("a", "path", { path: { type: "prefix", value: "/a" } });
  expect(settle(path, ...others)).toEqual({ order: ["path", "guest", "operator"], lost: 0 });
  expect(settle(routeOf("a", "owner", { rank: 1 }), ...others)).toEqual({
    order: ["owner", "guest", "operator"],
    lost: 1,
  });
});

it("finds no conflict between routes for different host patterns", () => {
  const forHosts = (value: string): Partial<HttpRoute> => ({ conditions: [{ type: "hostRegex", value }] });
  const routes = [routeOf("b", "guest", forHosts("^b")), routeOf("a", "owner", forHosts("^a"))];
  expect(settle(...routes)).toEqual({ order: ["owner", "guest"], lost: 0 });
});

it("keeps an older guest's path from a younger one", () => {
  const path = (type: "exact" | "prefix"): Partial<HttpRoute> => ({ path: { type, value: "/x" } });
  const routes = [
    routeOf("c", "younger", path("exact")),
    routeOf("b", "older", path("prefix")),
    routeOf("a", "owner"),
  ];
  expect(settle(...routes)).toEqual({ order: ["older", "younger", "owner"], lost: 1 });
});
