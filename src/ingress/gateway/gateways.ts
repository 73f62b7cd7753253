import {
  allowsListenerSet,
  Gateway,
  GatewayClass,
  ListenerSet,
  parentOf,
} from "../../api/kubernetes/gateway.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import type { ObjectIndex, View } from "../inputs/source.js";
import { byAge } from "../model/precedence.js";
import { proxySettings } from "../sources/proxy-settings.js";
import type { Fault } from "./conditions.js";
import { markConflicts, markUnavailable } from "./conflicts.js";
import { describeListener, type ListenerState } from "./listeners.js";
import { labelsIn } from "./namespaces.js";
import { portTableIn } from "./services/port-table.js";

/** What routes attach to: a Gateway of one of our classes, or a ListenerSet that names one. */
export interface Parent {
  readonly object: Gateway | ListenerSet;
  readonly gateway: Gateway;
  /** Why none of it is served. */
  readonly refusal: Fault | undefined;
  readonly listeners: readonly ListenerState[];
  /** The listeners of the Gateway, then those of its ListenerSets. */
  readonly siblings: readonly ListenerState[];
  /** For a Gateway: the ListenerSets that it allows, the oldest first. */
  readonly sets: readonly Parent[];
  /** Whether the Gateway has a Service and ports of its own. */
  readonly hasService: boolean;
}

const classesByController: ObjectIndex<GatewayClass> = {
  kind: GatewayClass,
  keysOf: ({ spec }) => [spec?.controllerName],
};

const gatewaysByClass: ObjectIndex<Gateway> = {
  kind: Gateway,
  keysOf: ({ spec }) => [spec?.gatewayClassName],
};

const setsByGateway: ObjectIndex<ListenerSet> = {
  kind: ListenerSet,
  keysOf: (set) => [keyOf(parentOf(set))],
};

/** The key of a Gateway or a ListenerSet among all parents. */
export function parentId(kind: string, ref: ObjectRef): string {
  return `${kind} ${keyOf(ref)}`;
}

/** Gives a source a part for each Gateway and each ListenerSet. */
export const parentParts: readonly ObjectIndex[] = [Gateway, ListenerSet].map((kind) => ({
  kind,
  keysOf: ({ metadata }: KubeObject) => [parentId(kind.kind, metadata)],
}));

/** Why a class of ours cannot be used, if it cannot. */
export function classRefusal({ metadata, spec }: GatewayClass): Fault | undefined {
  const message = `the GatewayClass ${metadata.name} has a parametersRef; remove it, and set keys in the global ConfigMap`;
  return spec.parametersRef && { reason: "InvalidParameters", message };
}

function gatewayRefusal({ spec }: Gateway): Fault | undefined {
  if (spec.infrastructure?.parametersRef) {
    const message = "spec.infrastructure.parametersRef is not supported; remove it";
    return { reason: "InvalidParameters", message };
  }
  const other = spec.addresses?.find(({ type = "IPAddress" }) => type !== "IPAddress" && type !== "Hostname");
  const message = `the address type ${other?.type} is not supported; use IPAddress or Hostname`;
  return other && { reason: "UnsupportedAddress", message };
}

function setRefusal(set: ListenerSet, gateway: Gateway, view: View): Fault | undefined {
  const { namespace = "" } = set.metadata;
  if (allowsListenerSet(gateway, set, labelsIn(view))) return undefined;
  const message = `the Gateway ${keyOf(gateway.metadata)} takes no ListenerSets from ${namespace}; see its allowedListeners`;
  return { reason: "NotAllowed", message };
}

/** A Gateway, followed by the ListenerSets that name it. */
function describeGateway(gateway: Gateway, refusal: Fault | undefined, view: View): Parent[] {
  const table = view.options.gatewayServices && view.shared(portTableIn);
  const hasService = table !== undefined && !table.shared.has(keyOf(gateway.metadata));
  const fixed = hasService ? [] : view.shared(proxySettings).listeners;
  const siblings: ListenerState[] = [];
  const common = { gateway, siblings, sets: [], hasService };

  function listenersOf(holder: Gateway | ListenerSet): ListenerState[] {
    const listeners = (holder.spec.listeners ?? []).map((spec) =>
      describeListener(spec, holder, gateway, fixed),
    );
    for (const listener of listeners) listener.refusal ??= refusal && { ...refusal, reason: "Invalid" };
    siblings.push(...listeners);
    return listeners;
  }

  const listeners = listenersOf(gateway);
  const notAccepted = refusal && { reason: "ParentNotAccepted", message: "its Gateway is not accepted" };
  const sets = view
    .find(setsByGateway, keyOf(gateway.metadata))
    .toSorted(byAge)
    .map((object): Parent => {
      const notAllowed = setRefusal(object, gateway, view);
      return {
        ...common,
        object,
        refusal: notAllowed ?? notAccepted,
        listeners: notAllowed ? [] : listenersOf(object),
      };
    });

  if (hasService) {
    markConflicts(siblings);
    for (const listener of siblings) {
      const port = table.portOf(keyOf(gateway.metadata), listener.spec.port);
      listener.port = port ?? listener.port;
      listener.awaitsPort = port === undefined;
    }
  }
  const allowed = sets.filter((set) => set.refusal?.reason !== "NotAllowed");
  return [{ ...common, object: gateway, refusal, listeners, sets: allowed }, ...sets];
}

/**
 * Our Gateways, the oldest first, and their ListenerSets, by `parentId`. Read it with `view.shared`. It reads
 * no Secret, so renewing a certificate does not rebuild any route.
 */
export function ourParents(view: View): ReadonlyMap<string, Parent> {
  const parents = view
    .find(classesByController, view.options.controllerName)
    .flatMap((gatewayClass) =>
      view.find(gatewaysByClass, gatewayClass.metadata.name).map((gateway) => ({ gateway, gatewayClass })),
    )
    .sort((a, b) => byAge(a.gateway, b.gateway))
    .flatMap(({ gateway, gatewayClass }) =>
      describeGateway(gateway, classRefusal(gatewayClass) ?? gatewayRefusal(gateway), view),
    );

  const pooled = parents.flatMap(({ hasService, listeners }) => (hasService ? [] : listeners));
  markUnavailable(pooled, view.shared(proxySettings).listeners, view.options);
  markConflicts(pooled);
  return new Map(parents.map((parent) => [parentId(parent.object.kind, parent.object.metadata), parent]));
}
