import { Gateway, GatewayClass } from "../../api/kubernetes/gateway.js";
import { keyOf } from "../../api/object.js";
import type { Lookup, View } from "../inputs/source.js";
import { byAge } from "../model/precedence.js";
import { proxySettings } from "../sources/proxy-settings.js";
import type { Fault } from "./conditions.js";
import { describeListener, type ListenerState, markConflicts } from "./listeners.js";

/** A Gateway of one of our classes. */
export interface GatewayState {
  readonly gateway: Gateway;
  /** Why none of it is served. */
  readonly refusal: Fault | undefined;
  readonly listeners: readonly ListenerState[];
}

const classesByController: Lookup<GatewayClass> = {
  kind: GatewayClass,
  keysOf: ({ spec }) => [spec?.controllerName],
};

const gatewaysByClass: Lookup<Gateway> = { kind: Gateway, keysOf: ({ spec }) => [spec?.gatewayClassName] };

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

/**
 * Our Gateways by key, the oldest first. Read it with `view.shared`. It reads no Secret, so that a
 * renewal builds no route again.
 */
export function ourGateways(view: View): ReadonlyMap<string, GatewayState> {
  const fixed = view.shared(proxySettings).listeners;
  const states = view.find(classesByController, view.options.controllerName).flatMap((gatewayClass) =>
    view.find(gatewaysByClass, gatewayClass.metadata.name).map((gateway): GatewayState => {
      const refusal = classRefusal(gatewayClass) ?? gatewayRefusal(gateway);
      const listeners = (gateway.spec.listeners ?? []).map((spec) => describeListener(spec, gateway, fixed));
      for (const listener of listeners) listener.refusal ??= refusal && { ...refusal, reason: "Invalid" };
      return { gateway, refusal, listeners };
    }),
  );
  states.sort((a, b) => byAge(a.gateway, b.gateway));

  const all = states.flatMap(({ listeners }) => listeners);
  for (const port of new Set(all.map((listener) => listener.port))) {
    markConflicts(
      all.filter((listener) => listener.port === port),
      fixed.find((listener) => listener.port === port),
    );
  }
  return new Map(states.map((state) => [keyOf(state.gateway.metadata), state]));
}
