import { keyOf } from "../../api/object.js";
import type { Context, Host } from "../keys/key.js";
import { globalSettings } from "../keys/layers.js";
import { warnOfUnknownKeys } from "../keys/unknown-keys.js";
import { type Backend, closedBackend } from "../model/backend.js";
import type { KeyPair } from "../model/material.js";
import { ANY_HOST, CHALLENGE_PATH, catchAll, type HttpRoute } from "../model/routing.js";
import { usableKeyPair } from "./certificates.js";
import { fillRoute } from "./ingress-host.js";
import { fallbackSettings, proxySettings } from "./proxy-settings.js";
import type { ServiceTarget } from "./service-backend.js";
import type { Source, View } from "./source.js";

/** What the operator sets up: the global keys, the default certificate and the default backend. */
export function globalSource(generatedCertificate: KeyPair): Source {
  return {
    name: "global",
    parts: [],
    fixedParts: ["settings", "default backend"],

    build(part, view) {
      const context = { view, settings: globalSettings(view) };
      if (part === "default backend") return { routes: defaultRoutes(context) };

      const { configMap } = view.options;
      if (configMap && !view.configMap(configMap)) {
        view.warn(
          undefined,
          "ConfigMapNotFound",
          `--configmap names ${keyOf(configMap)}, which does not exist`,
        );
      }
      for (const layer of context.settings.layers) {
        if (layer.object) warnOfUnknownKeys(layer, view.warn);
      }
      return {
        proxy: {
          settings: view.shared(proxySettings),
          fallbacks: fallbackSettings(view),
          defaultCertificate: defaultCertificate(view) ?? generatedCertificate,
        },
        expected: commonBackends(context),
      };
    },
  };
}

function defaultCertificate(view: View): KeyPair | undefined {
  const named = view.options.defaultCertificate;
  if (!named) return undefined;
  const secret = "file" in named ? view.file(named.file) : view.secret(named);
  const { value, problem } = secret
    ? usableKeyPair(secret)
    : { value: undefined, problem: "it does not exist" };
  if (problem) {
    const name = "file" in named ? named.file : keyOf(named);
    const outcome = value ? "its last good certificate" : "a generated certificate";
    const object = "file" in named ? undefined : secret?.object;
    view.warn(
      object,
      "BadCertificate",
      `--default-ssl-certificate ${name} cannot be used: ${problem}; ${outcome} is served`,
    );
  }
  return value;
}

function routeTo(
  service: ServiceTarget["service"],
  path: string,
  listedForTls: boolean,
  context: Context,
): HttpRoute {
  const host: Host = {
    name: ANY_HOST,
    owner: undefined,
    httpPorts: [],
    httpsPorts: [],
    tls: undefined,
    listedForTls,
  };
  const route = catchAll({ port: 0, host: ANY_HOST, owner: undefined }, closedBackend("http"), 2);
  route.path = { type: "prefix", value: path };
  fillRoute(route, { service, mode: "http", owner: undefined }, host, context);
  return route;
}

function defaultRoutes(context: Context): HttpRoute[] {
  const { view } = context;
  if (!view.options.defaultBackend) return [];
  const route = routeTo(view.options.defaultBackend, "/", false, context);
  return view.shared(proxySettings).listeners.map(({ port }) => ({ ...route, port }));
}

/** The backends of Ingresses with no annotations: with TLS, without, and an ACME solver's. */
function commonBackends(context: Context): Backend[] {
  const routes = [
    routeTo(undefined, "/", true, context),
    routeTo(undefined, "/", false, context),
    routeTo(undefined, CHALLENGE_PATH, false, context),
  ];
  return routes.flatMap(({ backends }) => backends.map(({ backend }) => backend));
}
