import { expect, it } from "vitest";
import { eventually, freePort, type Manifest } from "../../harness/index.js";
import { gateway, grant, http, https, listenerSet, route, to } from "../objects.js";
import { ACCEPTED, newTenant, PROGRAMMED, world } from "../world.js";

const KIND = "ListenerSet";
const SERVED = { Accepted: "True Accepted", Programmed: "True Programmed" };
const allowing = (namespaces: Manifest) => ({ allowedListeners: { namespaces } });
const routeOn = (name: string, service: string) =>
  route("HTTPRoute", name, { parentRefs: [{ kind: KIND, name }], rules: [to(service)] });

export function listenerSetCases() {
  it("lets a team bring its own host and certificate, while the Gateway allows its namespace", async () => {
    const [owner, team] = await Promise.all([newTenant(), newTenant({ team: "sets" })]);
    const edge = (spec: Manifest) => gateway([http({ hostname: owner.host })], spec);
    await owner.apply(edge({}));
    await team.apply(
      await team.certificate("tls"),
      listenerSet("own", [https(team.host, [{ name: "tls", group: "core" }])], owner.namespace),
      routeOn("own", "two"),
    );
    const refused = { Accepted: "False NotAllowed", Programmed: "False NotAllowed" };
    await team.gatewayShows(refused, "own", KIND);

    await owner.apply(edge(allowing({ from: "Selector", selector: { matchLabels: { team: "sets" } } })));
    await team.gatewayShows({ ...SERVED, https: { ...PROGRAMMED, routes: 1 } }, "own", KIND);
    await team.shows("HTTPRoute", "own", ACCEPTED);
    await world.proxy.answers(`https://${team.host}/`, "two", { ca: world.ca.cert });
    expect(await owner.gatewayShows({ http: { routes: 0 } })).toMatchObject({ attachedListenerSets: 1 });

    await owner.apply(edge(allowing({ from: "Same" })));
    await team.gatewayShows(refused, "own", KIND);
    await world.proxy.answers(`https://${team.host}/`, 404);
    expect(await owner.gatewayShows(PROGRAMMED)).toMatchObject({ attachedListenerSets: 0 });
  });

  it("gives a host or a port to the Gateway, then to the older ListenerSet", async () => {
    const tenant = await newTenant();
    const port = freePort();
    const tcp = { name: "tcp", protocol: "TCP", port };
    const named = (name: string) => http({ name, hostname: `${name}.${tenant.host}` });
    await tenant.apply(
      gateway([named("main"), http({ port })], allowing({ from: "Same" })),
      listenerSet("first", [named("main"), named("team"), http({ port, hostname: tenant.host }), tcp]),
      listenerSet("second", [named("team"), tcp]),
      route("HTTPRoute", "web", { rules: [to("one")] }),
      routeOn("first", "two"),
      routeOn("second", "three"),
    );
    const lost = (reason: string) => ({ Conflicted: `True ${reason}`, Programmed: `False ${reason}` });
    await tenant.gatewayShows(
      { main: lost("HostnameConflict"), team: PROGRAMMED, http: PROGRAMMED },
      "first",
      KIND,
    );
    await tenant.gatewayShows(
      { Accepted: "False ListenersNotValid", team: lost("HostnameConflict"), tcp: lost("ProtocolConflict") },
      "second",
      KIND,
    );
    await world.proxy.answers(`http://main.${tenant.host}/`, "one");
    await world.proxy.answers(`http://team.${tenant.host}/`, "two");
    await eventually(async () => (await tenant.gatewayShows(PROGRAMMED)).attachedListenerSets === 1);
  });

  it("needs a grant of its own for another namespace's Secret", async () => {
    const [tenant, other] = await Promise.all([newTenant(), newTenant()]);
    await other.apply(await tenant.certificate("lent"), grant(["Gateway", tenant.namespace], "Secret"));
    await tenant.apply(
      gateway([http({ hostname: `a.${tenant.host}` })], allowing({ from: "All" })),
      listenerSet("own", [https(tenant.host, [{ name: "lent", namespace: other.namespace }])]),
    );
    const refused = { Accepted: "False ListenersNotValid", https: { ResolvedRefs: "False RefNotPermitted" } };
    await tenant.gatewayShows(refused, "own", KIND);
    await other.apply(grant([KIND, tenant.namespace], "Secret"));
    await tenant.gatewayShows({ ...SERVED, https: PROGRAMMED }, "own", KIND);
  });
}
