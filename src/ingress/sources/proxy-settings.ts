import type { View } from "../inputs/source.js";
import type { Context } from "../keys/key.js";
import { RouteRefusal } from "../keys/key.js";
import { globalSettings } from "../keys/layers.js";
import type { Layer } from "../keys/settings.js";
import { Settings } from "../keys/settings.js";
import { topics } from "../keys/topics.js";
import type { Listener } from "../model/listener.js";
import { newProxySettings, type ProxySettings } from "../model/settings.js";

/** Applies the keys to a listener. Every source does this for the listeners that it asks for. */
export function withListenerKeys(listener: Listener, context: Context): Listener {
  for (const topic of topics) topic.listener?.(listener, context);
  return listener;
}

function build(context: Context): ProxySettings {
  const proxy = newProxySettings(context.settings.layers[0]?.object);
  for (const topic of topics) {
    try {
      topic.proxy?.(proxy, context);
    } catch (error) {
      if (!(error instanceof RouteRefusal)) throw error;
      context.view.warn(error.object, "InvalidKey", `${error.message}; it is ignored`);
    }
  }
  for (const listener of proxy.listeners) withListenerKeys(listener, context);
  context.view.options.nginx?.adjustProxy(proxy, context.view);
  return proxy;
}

/** The proxy settings that the global keys give. Read it with `view.shared`. */
export function proxySettings(view: View): ProxySettings {
  return build({ view, settings: globalSettings(view) });
}

/**
 * The keys to drop if the proxy refuses its settings: first the snippets, then all except addresses and
 * ports.
 */
const fallbackFilters: readonly ((name: string) => boolean)[] = [
  (name) => !name.startsWith("config-"),
  (name) => /^bind-ip-addr-|-port$|^use-proxy-protocol$|^stats-auth$/.test(name),
];

/** Plainer settings, for a start at which the proxy refuses those of the global ConfigMap. */
export function fallbackSettings(view: View): ProxySettings[] {
  const { layers } = globalSettings(view);
  return fallbackFilters.map((isKept) => {
    const filter = (layer: Layer): Layer =>
      layer.object
        ? { ...layer, values: new Map([...layer.values].filter(([name]) => isKept(name))) }
        : layer;
    return build({ view, settings: new Settings(layers.map(filter), view.warn) });
  });
}
