import type { Source, View } from "../inputs/source.js";
import { hostname } from "../keys/values.js";
import { type Backend, countingCopyOf } from "../model/backend.js";
import { ANY_HOST, CHALLENGE_PATH, type Fragment, type HostPattern } from "../model/routing.js";
import { hostGroups } from "../sources/host-owner.js";
import { isCanary, pairCanaries } from "./canary.js";
import { buildNginxHost } from "./host.js";
import { slashRedirect } from "./host-routes.js";
import { nginxConfigMapLayer, nginxSettings } from "./layers.js";
import { fallbackTo, type Location } from "./locations.js";
import { backendOf } from "./route.js";
import { byRuledHost, nginxIngressesOf } from "./served.js";
import { warnOfUnsupported } from "./topics.js";

/** The key of the part for settings. It cannot clash with a host, since no host name has a space. */
const SETTINGS = "the settings";

/** The backends of Ingresses without annotations, with TLS and without, and that of an ACME solver. */
function usualBackends(view: View): Backend[] {
  const settings = nginxSettings(view);
  const unmatched = fallbackTo(
    { service: view.options.defaultBackend, mode: "http", owner: undefined },
    view,
  );
  const served = { ...unmatched, isFallback: false, target: { ...unmatched.target, service: undefined } };
  const backendFor = (location: Location, listedForTls: boolean): Backend => {
    const host = { name: ANY_HOST, listedForTls, settings, locations: [] };
    return backendOf(location.target, { view, host, location, settings, scheme: "https" });
  };
  return [
    ...[served, unmatched].flatMap((location) => [backendFor(location, true), backendFor(location, false)]),
    backendFor({ ...served, path: CHALLENGE_PATH }, false),
    slashRedirect(settings),
  ];
}

function buildPart(host: HostPattern, view: View): Fragment {
  const members = nginxIngressesOf(host, view);
  if (host !== ANY_HOST && !hostname.parse(host)) {
    for (const { ingress } of members)
      view.warn(ingress, "InvalidHost", `${JSON.stringify(host)} is not a host name; its rules are ignored`);
    return {};
  }
  for (const [layer] of members.map(({ settings }) => settings.layers))
    if (layer) warnOfUnsupported(layer, view.warn);

  const canaries = members.filter(isCanary);
  const mains = members.filter((member) => !canaries.includes(member));
  const groups = mains.length > 0 ? hostGroups(host, mains, view) : [];
  const groupOf = ({ ingress }: (typeof members)[number]) =>
    groups.find(({ own, guests }) =>
      [...own, ...guests].some((main) => main.ingress.metadata.namespace === ingress.metadata.namespace),
    );
  pairCanaries(
    host,
    canaries.filter((canary) => !groupOf(canary)),
    [],
    view,
  );

  const fragments = groups.map((group) =>
    buildNginxHost(
      host,
      group,
      canaries.filter((canary) => groupOf(canary) === group),
      view,
    ),
  );
  return {
    routes: fragments.flatMap(({ routes = [] }) => routes),
    streams: fragments.flatMap(({ streams = [] }) => streams),
    tlsHosts: fragments.flatMap(({ tlsHosts = [] }) => tlsHosts),
  };
}

/** The Ingresses that were written for ingress-nginx, with a part for each host. */
export const nginxSource: Source = {
  name: "ingress-nginx",
  parts: [byRuledHost],
  fixedParts: [SETTINGS],

  build(part, view) {
    if (part !== SETTINGS) return buildPart(part, view);
    warnOfUnsupported(view.shared(nginxConfigMapLayer), view.warn);
    return {
      expected: usualBackends(view).flatMap((backend) => [backend, countingCopyOf(backend) ?? []].flat()),
    };
  },
};
