import type { Listener } from "../../model/routing.js";
import { type Context, type Key, key, Refusal, type Scope, type Topic, type ValueType } from "../key.js";
import { lines } from "../values.js";

function snippet(name: string, scope: Scope, where: string): Key<string[]> {
  return key({
    name: `config-${name}`,
    scope,
    type: lines,
    meaning: `Lines of HAProxy configuration for ${where}.`,
  });
}

const linesByName: ValueType<Map<string, string[]>> = {
  expects: "names of proxies, each followed by its indented lines",
  parse(text) {
    const blocks = new Map<string, string[]>();
    for (const block of text.split(/\n(?=\S)/)) {
      const [name, ...own] = lines.parse(block) ?? [];
      if (!name) return undefined;
      blocks.set(name, [...(blocks.get(name) ?? []), ...own]);
    }
    return blocks;
  },
};

const keys = {
  global: snippet("global", "global", "the `global` section"),
  defaults: snippet("defaults", "global", "the `defaults` section"),
  sections: snippet("sections", "global", "sections of your own"),
  early: snippet("frontend-early", "global", "HTTP and HTTPS frontends, before all other rules"),
  late: snippet("frontend-late", "global", "the same, just before a route is chosen"),
  frontend: snippet("frontend", "global", "that same place"),
  backend: snippet("backend", "backend", "the backend"),
  tcp: snippet("tcp", "global", "the ports of `--tcp-services-configmap`"),
  tcpService: snippet("tcp-service", "tcp", "the frontend of a `tcp-service-port`"),
  proxy: key({
    name: "config-proxy",
    scope: "global",
    type: linesByName,
    meaning:
      "Indented lines under the names of proxies: `NAMESPACE_SERVICE_PORT`, `_front_http`, `_front_https`, `_front__tls`, `_front_tcp_PORT`, `stats`, `healthz` or `prometheus`.",
  }),
};

/** The lines that `config-proxy` has for any of these names. */
export function linesForProxy({ settings }: Context, ...names: string[]): string[] {
  const blocks = settings.get(keys.proxy);
  return [...new Set(names)].flatMap((name) => blocks?.get(name) ?? []);
}

/**
 * The lines of a snippet. One in an annotation is refused unless the operator allows it: it may be all
 * that guards its route.
 */
function linesOf(snippetKey: Key<string[]>, { settings, view }: Context): string[] {
  const written = settings.get(snippetKey) ?? [];
  const origin = settings.origin(snippetKey);
  if (written.length === 0 || origin?.trusted) return written;

  const { disabledKeywords } = view.options;
  if (disabledKeywords.includes("*")) {
    throw new Refusal(
      origin?.object,
      `${snippetKey.name} is switched off in annotations by --disable-config-keywords`,
    );
  }
  for (const line of written) {
    // HAProxy reads quotes, escapes and variables in a keyword too, which would hide it from us.
    const [keyword = ""] = line.split(/\s/);
    if (disabledKeywords.includes(keyword) || !/^(#|[\w-]+$)/.test(keyword)) {
      throw new Refusal(origin?.object, `${snippetKey.name} may not use the keyword ${keyword}`);
    }
  }
  return written;
}

/** Whether a listener is one of `--tcp-services-configmap`. */
export function isOfConfigMap({ owner }: Listener): boolean {
  return owner?.kind === "ConfigMap";
}

function tcpLines(listener: Listener, context: Context): string[] {
  try {
    return linesOf(isOfConfigMap(listener) ? keys.tcp : keys.tcpService, context);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    context.view.warn(error.object, "RouteClosed", `${error.message}; the port is closed`);
    return ["tcp-request content reject"];
  }
}

export const snippets: Topic = {
  title: "Snippets",
  keys: Object.values(keys),

  proxy(proxy, context) {
    proxy.global.push(...linesOf(keys.global, context));
    proxy.defaults.push(...linesOf(keys.defaults, context));
    const sections = linesOf(keys.sections, context);
    if (sections.length > 0) proxy.sections.push(`${sections.join("\n")}\n`);
  },

  listener(listener, context) {
    const { protocol, port } = listener;
    if (protocol === "tcp" || protocol === "tls") {
      listener.late.push(...tcpLines(listener, context), ...linesForProxy(context, `_front_tcp_${port}`));
      return;
    }
    listener.early.unshift(...linesOf(keys.early, context));
    listener.late.push(
      ...linesOf(keys.frontend, context),
      ...linesOf(keys.late, context),
      ...linesForProxy(context, `_front_${protocol}`, `_front_${protocol}_${port}`),
    );
    listener.passthrough.push(...linesForProxy(context, "_front__tls"));
  },

  backend(backend, context) {
    backend.lines.snippet.push(...linesOf(keys.backend, context), ...linesForProxy(context, backend.name));
  },
};
