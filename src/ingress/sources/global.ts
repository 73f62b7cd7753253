import { keyOf } from "../../api/object.js";
import { usableKeyPair } from "../inputs/certificates.js";
import type { Source, View } from "../inputs/source.js";
import type { Context } from "../keys/key.js";
import { globalSettings } from "../keys/layers.js";
import { bindKeys } from "../keys/topics/binds.js";
import { defaultClientAuthority } from "../keys/topics/client-certificates.js";
import { innerListener } from "../keys/topics/external-auth.js";
import { unmatchedRedirect } from "../keys/topics/redirects.js";
import { warnOfUnknownKeys } from "../keys/unknown-keys.js";
import { type Backend, closedBackend } from "../model/backend.js";
import type { PemKeyPair } from "../model/material.js";
import { ANY_HOST, CHALLENGE_PATH, catchAll, type Fragment, type HttpRoute } from "../model/routing.js";
import { anyHost } from "./ingress-frontend.js";
import { fillRoute, unmatchedRoute } from "./ingress-host.js";
import { fallbackSettings, proxySettings } from "./proxy-settings.js";

/** What the operator sets up: the global keys, the default certificate and the default backend. */
export function globalSource(generatedCertificate: PemKeyPair): Source {
  return {
    name: "global",
    parts: [],
    fixedParts: ["settings", "default backend"],

    build(part, view) {
      const context = { view, settings: globalSettings(view) };
      if (part === "default backend") return defaults(context);

      const { configMap } = view.options;
      if (configMap && !view.configMap(configMap)) {
        view.warn(
          undefined,
          "ConfigMapNotFound",
          `--configmap names ${keyOf(configMap)}, which does not exist`,
        );
      }
      for (const layer of context.settings.layers) {
        const values = new Map([...layer.values].filter(([name]) => !view.options.nginx?.knowsKey(name)));
        if (layer.object) warnOfUnknownKeys({ ...layer, values }, view.warn);
      }
      return {
        proxy: {
          settings: view.shared(proxySettings),
          fallbacks: fallbackSettings(view),
          defaultCertificate: defaultCertificate(view) ?? generatedCertificate,
        },
        listeners: [innerListener(context)],
        expected: commonBackends(context),
      };
    },
  };
}

function defaultCertificate(view: View): PemKeyPair | undefined {
  const named = view.options.defaultCertificate;
  if (!named) return undefined;
  const secret = "file" in named ? view.file(named.file) : view.secret(named);
  const { value, problem } = usableKeyPair(secret);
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

function routeTo(path: string, listedForTls: boolean, context: Context): HttpRoute {
  const route = catchAll({ port: 0, host: ANY_HOST, owner: undefined }, closedBackend("http"), 2);
  route.path = { type: "prefix", value: path };
  fillRoute(route, { service: undefined, mode: "http", owner: undefined }, anyHost(listedForTls), context);
  return route;
}

/** What is served under no host's name, on every port of Ingresses. */
function defaults(context: Context): Fragment {
  const { view, settings } = context;
  const { listeners } = view.shared(proxySettings);
  const named = settings.get(bindKeys.frontends) ?? [];
  const ports = [...listeners.map(({ port }) => port), ...named.flatMap(({ http, https }) => [http, https])];
  const hasRoute = view.options.defaultBackend || unmatchedRedirect(context);
  const authority = defaultClientAuthority(context);
  const tls = { host: ANY_HOST, owner: undefined, certificates: [] };

  return {
    routes: hasRoute ? ports.map((port) => ({ ...view.shared(unmatchedRoute), port })) : [],
    tlsHosts: authority
      ? ports.map((port) => ({ ...tls, port, clientAuthority: { authority, verify: "optional" } }))
      : [],
  };
}

/** The backends of Ingresses with no annotations: with TLS, without, and an ACME solver's. */
function commonBackends(context: Context): Backend[] {
  const routes = [
    routeTo("/", true, context),
    routeTo("/", false, context),
    routeTo(CHALLENGE_PATH, false, context),
  ];
  return routes.flatMap(({ backends }) => backends.map(({ backend }) => backend));
}
