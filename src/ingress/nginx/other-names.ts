/** The names beside its own under which a host is reached: its aliases, and that with or without `www.`. */
import type { Ingress } from "../../api/kubernetes/networking.js";
import type { View } from "../inputs/source.js";
import type { Backend } from "../model/backend.js";
import { byAge } from "../model/precedence.js";
import { ANY_HOST, type HostPattern } from "../model/routing.js";
import type { Template } from "../model/template.js";
import { classesOf, isOurs } from "../sources/ingress-class.js";
import type { HostFacts } from "./annotation.js";
import { isSolver, rulesOf } from "./locations.js";
import { byRuledHost } from "./served.js";
import { fromToWww, redirectingBackend, redirectStatus, restOfAddress } from "./topics/redirects.js";
import { serverAlias } from "./topics/rewrites.js";

/**
 * A newer Ingress in another namespace does not take the name away. The model decides what it may add there.
 */
function isFree(name: HostPattern, asker: Ingress, view: View): boolean {
  const classes = classesOf(view);
  return !view.find(byRuledHost, name).some((other) => {
    const goesFirst = other.metadata.namespace === asker.metadata.namespace || byAge(other, asker) < 0;
    return goesFirst && isOurs(other, classes, view.options) && !rulesOf(other, name).every(isSolver);
  });
}

/** The aliases of a host that no Ingress has for itself. */
export function aliasesOf({ name, settings }: HostFacts, owner: Ingress, view: View): HostPattern[] {
  const aliases = (settings.get(serverAlias) ?? []).map((alias) => alias.toLowerCase());
  return [...new Set(aliases)].filter((alias) => alias !== name && isFree(alias, owner, view));
}

/** The name that redirects to a host, with the backend that does it. */
export function wwwRedirectOf(
  { name, settings }: HostFacts,
  owner: Ingress,
  view: View,
): { from: HostPattern; backend: Backend } | undefined {
  if (!settings.get(fromToWww) || name === ANY_HOST || name.startsWith("*")) return undefined;
  const hasWww = name.startsWith("www.");
  const from = hasWww ? name.slice("www.".length) : `www.${name}`;
  if (!isFree(from, owner, view)) return undefined;

  const to: Template = hasWww ? ["www.", { field: "host" }] : [{ field: "host", transforms: ["withoutWww"] }];
  const location: Template = [
    { field: "scheme" },
    "://",
    ...to,
    { field: "portSuffix" },
    restOfAddress(settings),
  ];
  return { from, backend: redirectingBackend(settings.get(redirectStatus), location) };
}
