import { Ingress } from "../../api/kubernetes/networking.js";
import type { ObjectIndex, View } from "../inputs/source.js";
import type { IngressHost } from "../keys/key.js";
import { globalSettings } from "../keys/layers.js";
import { bindKeys, listenersOn } from "../keys/topics/binds.js";
import type { Listener } from "../model/listener.js";
import { byAge, withoutTrailingSlash } from "../model/precedence.js";
import { ANY_HOST, CHALLENGE_PATH } from "../model/routing.js";
import { claimsHost, type HostGroup, hostGroups } from "./host-owner.js";
import { type Served, servedAmong } from "./ingress-class.js";
import { hostsOf, pathsOf, targetOf, tlsEntriesOf } from "./ingress-rules.js";
import { proxySettings, withListenerKeys } from "./proxy-settings.js";

/** A group of a host's Ingresses that are served on the same ports. */
export interface Frontend extends HostGroup<Served> {
  readonly listeners: readonly Listener[];
  /** Whether these are the ports of all Ingresses without `http-frontend`. */
  readonly isShared: boolean;
}

const byHost: ObjectIndex<Ingress> = { kind: Ingress, keysOf: hostsOf };

function frontendIdOf({ own, inherited }: Served): string {
  const ids = [own, ...inherited].map(({ values }) => values.get(bindKeys.frontend.name));
  return ids.find((id) => id !== undefined)?.trim() ?? "";
}

/** Sorts a host's Ingresses by their `http-frontend`. One that names an unknown frontend is left out. */
export function byFrontend(host: string, all: readonly Served[], view: View): Frontend[] {
  const groups = [...new Set(all.map(frontendIdOf))].flatMap((id) => {
    const members = all.filter((member) => frontendIdOf(member) === id);
    return hostGroups(host, members, view).map((group) => ({ id, group }));
  });
  return groups.flatMap(({ id, group }): Frontend[] => {
    const members = group.own;
    if (id === "") return [{ ...group, listeners: view.shared(proxySettings).listeners, isShared: true }];

    const settings = globalSettings(view).under(
      ...members.map(({ own }) => own),
      ...members.flatMap(({ inherited }) => inherited),
    );
    const ports = settings.get(bindKeys.frontends)?.find((declared) => declared.id === id);
    const isTaken = view
      .shared(proxySettings)
      .listeners.some(({ port }) => port === ports?.http || port === ports?.https);
    if (!ports || isTaken) {
      const cause = ports ? "whose ports are in use" : "which http-frontends lacks";
      for (const { ingress } of [...members, ...group.guests])
        view.warn(
          ingress,
          "RouteClosed",
          `http-frontend names ${JSON.stringify(id)}, ${cause}; the Ingress is not served`,
        );
      return [];
    }
    const context = { view, settings };
    const listeners = listenersOn(ports, members[0]?.ingress, context);
    return [
      {
        ...group,
        listeners: listeners.map((listener) => withListenerKeys(listener, context)),
        isShared: false,
      },
    ];
  });
}

/** An ACME solver's rule does not count, since one is created for every name in a certificate. */
function hasRuleFor(ingress: Ingress, name: string): boolean {
  const rules = (ingress.spec?.rules ?? []).filter(({ host = ANY_HOST }) => host.toLowerCase() === name);
  return rules.some(({ http }) =>
    http ? http.paths?.some(({ path }) => !path?.startsWith(CHALLENGE_PATH)) : ingress.spec?.defaultBackend,
  );
}

/** The host of routes that belong to no Ingress. */
export function anyHost(listedForTls: boolean): IngressHost {
  return { name: ANY_HOST, owner: undefined, httpPorts: [], httpsPorts: [], tls: undefined, listedForTls };
}

/** A host as the keys see it, before they have changed it. */
export function describeHost(name: string, { own, guests, listeners }: Frontend, view: View): IngressHost {
  const portsOf = (protocol: string): number[] =>
    listeners.filter((listener) => listener.protocol === protocol).map(({ port }) => port);
  const ingresses = [...own, ...guests].map(({ ingress }) => ingress);
  const owner = (own.find(({ ingress }) => claimsHost(ingress, name)) ?? own[0])?.ingress;
  const listsTls = ({ ingress }: Served): boolean => tlsEntriesOf(ingress, name).length > 0;
  const tlsOwner = own.find(listsTls)?.ingress;
  // A guest's `tls` entry turns on HTTPS for the host, but does not redirect the owner's paths to HTTPS.
  const hasTls = tlsOwner !== undefined || guests.some(listsTls) || name === ANY_HOST;

  return {
    name,
    owner,
    httpPorts: portsOf("http"),
    httpsPorts: portsOf("https"),
    tls: hasTls ? { port: 0, host: name, owner: tlsOwner ?? owner, certificates: [] } : undefined,
    listedForTls: tlsOwner !== undefined,
    hasRules: ingresses.some((ingress) => hasRuleFor(ingress, name)),

    serviceAt(path, namespace) {
      for (const ingress of ingresses.filter(({ metadata }) => metadata.namespace === namespace)) {
        const rule = pathsOf(ingress, name).find((other) => withoutTrailingSlash(other.path ?? "") === path);
        if (rule) return targetOf(ingress, rule.backend, "http", view.warn);
      }
      return undefined;
    },

    claimsOn(other) {
      // A younger Ingress of another namespace is a guest under the name, and does not take it away.
      const claimants = servedAmong(view.find(byHost, other), view)
        .map(({ ingress }) => ingress)
        .filter(
          (ingress) => ingress.metadata.namespace === owner?.metadata.namespace || byAge(ingress, owner) < 0,
        );
      const rules = claimants.flatMap((ingress) => pathsOf(ingress, other));
      return {
        routed: rules.some(({ path, isDefault }) => !isDefault && !path?.startsWith(CHALLENGE_PATH)),
        secured: claimants.some((ingress) => tlsEntriesOf(ingress, other).length > 0),
      };
    },
  };
}
