import { Ingress } from "../../api/kubernetes/networking.js";
import type { ObjectIndex, View } from "../inputs/source.js";
import { byAge } from "../model/precedence.js";
import { ANY_HOST, type HostPattern } from "../model/routing.js";
import { classesOf } from "../sources/ingress-class.js";
import { isForNginx } from "../sources/nginx-class.js";
import { ingressLayer, nginxSettings } from "./layers.js";
import type { NginxIngress } from "./locations.js";

/** The hosts of an Ingress's rules. Only one without any rule has its default backend serve every host. */
function ruledHostsOf({ spec }: Ingress): HostPattern[] {
  const rules = spec?.rules ?? [];
  if (rules.length === 0) return spec?.defaultBackend ? [ANY_HOST] : [];
  return [...new Set(rules.map(({ host }) => (host ?? ANY_HOST).toLowerCase()))];
}

export const byRuledHost: ObjectIndex<Ingress> = { kind: Ingress, keysOf: ruledHostsOf };

/** The Ingresses of this dialect that have a rule for a host, the oldest first. */
export function nginxIngressesOf(host: HostPattern, view: View): NginxIngress[] {
  const classes = classesOf(view);
  return view
    .find(byRuledHost, host)
    .filter((ingress) => isForNginx(ingress, classes, view.options))
    .sort(byAge)
    .map((ingress) => ({ ingress, settings: nginxSettings(view, ingressLayer(ingress, view)) }));
}
