import { BackendTLSPolicy, Gateway, GatewayClass, ListenerSet } from "../../api/kubernetes/gateway.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { PublishedAddresses } from "../addresses.js";
import type { Source } from "../inputs/source.js";
import type { SourceOptions } from "../options.js";
import type { ServeOptions } from "../serve.js";
import { ROUTE_KINDS } from "./attachment.js";
import { classSource } from "./class-status.js";
import { gatewayStatusSource } from "./gateway-status.js";
import { policyStatusSource } from "./policy-status.js";
import { certificateSource, claimSource, portSource } from "./ports.js";
import type { Reports } from "./reports.js";
import { routeSource } from "./routes.js";
import { GatewayServices } from "./services/controllers.js";
import { setStatusSource } from "./set-status.js";
import { StatusWriter } from "./status-writer.js";

const NO_REPORTS: Reports = { file: () => undefined };

/** What `serveIngresses` needs to serve the Gateway API too. Without addresses, no status is written. */
export function gatewayApi(
  runtime: Runtime,
  options: SourceOptions,
  addresses: PublishedAddresses | undefined,
): Pick<ServeOptions, "moreSources" | "updated"> {
  const { controllerName, gatewayServices: range } = options;
  // An older RBAC role may not allow ListenerSets. Ask for the cache first: the first caller sets its
  // options.
  runtime.cache(ListenerSet, { mayBeForbidden: true });
  const kinds = [GatewayClass, Gateway, ListenerSet, BackendTLSPolicy, ...ROUTE_KINDS];
  const writer = addresses && new StatusWriter(runtime, kinds, controllerName, addresses);
  const reports = writer ?? NO_REPORTS;

  const sources = [
    classSource(reports),
    portSource,
    claimSource,
    certificateSource,
    ...ROUTE_KINDS.map((kind) => routeSource(kind, reports)),
    gatewayStatusSource(reports),
    setStatusSource(reports),
    policyStatusSource(reports),
    ...(range && addresses ? [new GatewayServices(runtime, options, range, addresses).source] : []),
  ];
  const startsWith: Source["startsWith"] = {
    kind: GatewayClass,
    test: (object) => (object as GatewayClass).spec?.controllerName === controllerName,
  };
  return {
    moreSources: sources.map((source) => ({ ...source, startsWith })),
    updated: (ports) => writer?.release(ports),
  };
}
