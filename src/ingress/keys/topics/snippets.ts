import type { Listener } from "../../model/listener.js";
import { withServiceNames } from "../formats.js";
import {
  type Context,
  type Key,
  type KeyScope,
  key,
  RouteRefusal,
  type Topic,
  type ValueType,
} from "../key.js";
import { lines } from "../values.js";

function snippet(name: string, scope: KeyScope, where: string): Key<string[]> {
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
  backendEarly: snippet("backend-early", "backend", "the backend, before all its other rules"),
  backendLate: snippet(
    "backend-late",
    "backend",
    "the backend, after its guards and before `rewrite-target`",
  ),
  backend: snippet("backend", "backend", "that same place"),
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

/**
 * The names that `config-proxy` may use: any without a leading underscore, and those of haproxy-ingress's
 * built-in proxies that exist here too.
 */
const KNOWN_PROXY = /^([^_]|_front_(https?(_\d+)?|https__local|_tls|tcp_\d+)$|_redirect_https$)/;

/** Variables that haproxy-ingress sets and we do not, and the choice of a backend by setting one. */
const UNSET_VARIABLE =
  /\b(req\.(defaultbackend|snibackend|redirdest|redirto|rootredir|sslpassback|tcpback|tls_\w+_redir|http_pass\w+|fe)|txn\.(pathID|hdr_origin|hdr_cors_\w+|cors_max_age))\b|(?<=set-var(-fmt)?\()req\.(host)?backend\b/;
const REFUSING = /^\S+ (content )?(deny|reject|tarpit|silent-drop|auth|return status 4\d\d)\b/;

/** Whether a line refuses requests, or declares an ACL by which another line does. */
function guards(line: string, written: readonly string[]): boolean {
  const [, acl] = /^acl\s+(\S+)/.exec(line) ?? [];
  if (!acl) return REFUSING.test(line);
  return written.some((rule) => REFUSING.test(rule) && rule.split(/[\s!]/).includes(acl));
}

/**
 * Warns about lines that use such a variable. If the line limits access to a backend, the route is closed.
 */
function checkVariables(written: readonly string[], snippetKey: Key, { settings, view }: Context): void {
  const object = settings.origin(snippetKey)?.object;
  for (const line of written.filter((text) => !text.startsWith("#"))) {
    const [name] = UNSET_VARIABLE.exec(line) ?? [];
    if (!name || (!name.endsWith("backend") && written.join().includes(`set-var(${name})`))) continue;
    const message = `${snippetKey.name} uses the variable ${name}, which means nothing here`;
    if (snippetKey.scope === "backend" && guards(line, written)) throw new RouteRefusal(object, message);
    view.warn(object, "UninterpretedValue", message);
  }
}

/** The lines that `config-proxy` has for any of these names. */
export function linesForProxy({ settings }: Context, ...names: string[]): string[] {
  const blocks = settings.get(keys.proxy);
  return [...new Set(names)].flatMap((name) => blocks?.get(name) ?? []);
}

/**
 * The lines of a snippet. A snippet in an annotation closes its route unless the operator allows snippets. It
 * is not simply ignored, because it may be the route's only protection.
 */
function linesOf(snippetKey: Key<string[]>, context: Context): string[] {
  const { settings, view } = context;
  const written = settings.get(snippetKey) ?? [];
  const origin = settings.origin(snippetKey);
  checkVariables(written, snippetKey, context);
  if (written.length === 0 || origin?.trusted) return written;

  const { disabledKeywords } = view.options;
  if (disabledKeywords.includes("*")) {
    throw new RouteRefusal(
      origin?.object,
      `${snippetKey.name} is switched off in annotations by --disable-config-keywords`,
    );
  }
  for (const line of written) {
    // HAProxy expands quotes, escapes and variables in a keyword too, so they could hide a disabled keyword.
    const [keyword = ""] = line.split(/\s/);
    if (disabledKeywords.includes(keyword) || !/^(#|[\w-]+$)/.test(keyword)) {
      throw new RouteRefusal(origin?.object, `${snippetKey.name} may not use the keyword ${keyword}`);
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
    if (!(error instanceof RouteRefusal)) throw error;
    context.view.warn(error.object, "RouteClosed", `${error.message}; the port is closed`);
    listener.isClosed = true;
    return [];
  }
}

export const snippets: Topic = {
  title: "Snippets",
  keys: Object.values(keys),

  proxy({ snippets }, context) {
    snippets.global = linesOf(keys.global, context);
    snippets.defaults = linesOf(keys.defaults, context);
    snippets.sections = linesOf(keys.sections, context);

    const { settings, view } = context;
    for (const [name, own] of settings.get(keys.proxy) ?? []) {
      checkVariables(own, keys.proxy, context);
      if (KNOWN_PROXY.test(name)) continue;
      const message = `config-proxy names ${name}, which Certloom does not have; its lines are ignored`;
      view.warn(settings.origin(keys.proxy)?.object, "UninterpretedValue", message);
    }
  },

  listener(listener, context) {
    const { protocol, port, snippets } = listener;
    if (protocol === "tcp" || protocol === "tls") {
      snippets.late = [...tcpLines(listener, context), ...linesForProxy(context, `_front_tcp_${port}`)];
      return;
    }
    snippets.early = linesOf(keys.early, context);
    snippets.late = [
      ...linesOf(keys.frontend, context),
      ...linesOf(keys.late, context),
      ...linesForProxy(
        context,
        `_front_${protocol}`,
        `_front_${protocol}_${port}`,
        `_front_${protocol}__local`,
      ),
    ];
    snippets.passthrough = linesForProxy(context, "_front__tls");
  },

  backend({ name, policies }, context) {
    const filled = (snippetKey: Key<string[]>): string[] =>
      linesOf(snippetKey, context).map((line) => withServiceNames(line, context));
    const early = filled(keys.backendEarly);
    const late = [...filled(keys.backend), ...filled(keys.backendLate), ...linesForProxy(context, name)];
    if (early.length > 0) policies.push({ type: "snippet", place: "early", lines: early });
    if (late.length > 0) policies.push({ type: "snippet", place: "late", lines: late });
  },
};
