import { type Context, type Key, key, Refusal, type Scope, type Topic } from "../key.js";
import { lines } from "../values.js";

function snippet(name: string, scope: Scope, where: string): Key<string[]> {
  return key({
    name: `config-${name}`,
    scope,
    type: lines,
    meaning: `Lines of HAProxy configuration for ${where}.`,
  });
}

const configGlobal = snippet("global", "global", "the `global` section");
const configBackend = snippet("backend", "backend", "the backend");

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

export const snippets: Topic = {
  title: "Snippets",
  keys: [configGlobal, configBackend],

  proxy(proxy, context) {
    proxy.global.push(...linesOf(configGlobal, context));
  },

  backend(backend, context) {
    backend.lines.snippet.push(...linesOf(configBackend, context));
  },
};
