import type { Key } from "../src/ingress/keys/key.js";
import { refusedKeys } from "../src/ingress/keys/refused-keys.js";
import { topics } from "../src/ingress/keys/topics.js";

const INTRODUCTION = `<!-- biome-ignore-all format: \`npm run reference\` makes this page from src/ingress/keys. -->

# Ingress keys

These are haproxy-ingress's configuration keys. Set one as an annotation, \`haproxy-ingress.github.io/KEY\`, or without
the prefix in a ConfigMap. A Service's annotation goes first, then the Ingress's, then the ConfigMap of its
IngressClass, then the global ConfigMap.

| Scope | It holds for | Set it in |
|---|---|---|
| global | the whole proxy | the global ConfigMap |
| frontend | a pair of ports | the global ConfigMap, or an Ingress with \`http-frontend\` |
| host | a host, whichever of its Ingresses sets it | a ConfigMap or an Ingress |
| backend, path | the routes of the object that sets it | a ConfigMap, an Ingress or a Service |
| tcp | a \`tcp-service-port\` | a ConfigMap or an Ingress |

A value that cannot be read gets a Warning Event and is ignored. If the key guards access, what it guards is closed
instead. Times are written as \`500ms\`, \`30s\` or \`5m\`. A key that names a Secret takes \`NAME\` or \`NAMESPACE/NAME\`, and
in a ConfigMap also \`file:///PATH\`. Snippets in annotations are off until
[\`--disable-config-keywords\`](ingress-flags.md) allows them. [Upgrading](../guides/ingress-upgrading.md) lists the differences
from haproxy-ingress.`;

/** A default that is longer than this stands under the table. */
const LONGEST_DEFAULT = 40;

const nameOf = ({ name, listedAs }: Key): string => listedAs ?? name;
const isLong = (key: Key): boolean => (key.default?.length ?? 0) > LONGEST_DEFAULT;

/** A table in Markdown. */
export function table(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(heading), `|${"---|".repeat(heading.length)}`, ...rows.map(line)].join("\n");
}

function topicSection(title: string, keys: readonly Key[]): string[] {
  const rows = [...new Map(keys.map((key) => [nameOf(key), key])).values()].map((key) => [
    `\`${nameOf(key)}\``,
    key.listedAs ? "varies" : key.scope,
    isLong(key) ? "below" : key.default ? `\`${key.default}\`` : "",
    key.formerNames ? `${key.meaning} Older names: \`${key.formerNames.join("`, `")}\`.` : key.meaning,
  ]);
  const defaults = keys.filter(isLong).map((key) => `\`${key.name}\` is \`${key.default}\` unless set.`);
  return [`## ${title}`, table(["Key", "Scope", "Default", "Meaning"], rows), ...defaults];
}

/** The page docs/reference/ingress-keys.md. */
export function keysPage(): string {
  const all = topics.flatMap(({ keys }) => keys);
  const needless = all.filter((key) => key.needless);
  const supported = new Set(all.filter((key) => !key.needless).map(nameOf));

  const parts = [
    INTRODUCTION,
    `${supported.size} keys are supported, ${needless.length} are [needless here](#needless-here), and ${refusedKeys.size} are [refused](#refused).`,
    ...topics.flatMap(({ title, keys }) =>
      topicSection(
        title,
        keys.filter((key) => !key.needless),
      ),
    ),
    "## Needless here",
    "These are accepted, and have nothing to do.",
    table(
      ["Key", "Why"],
      needless.map(({ name, meaning }) => [`\`${name}\``, meaning]),
    ),
    "## Refused",
    "Each of these gets a Warning Event, as does any key that this page lacks.",
    table(
      ["Keys", "Why"],
      [...new Set(refusedKeys.values())].map((reason) => [
        [...refusedKeys].flatMap(([name, own]) => (own === reason ? `\`${name}\`` : [])).join(", "),
        reason,
      ]),
    ),
  ];
  return `${parts.join("\n\n")}\n`;
}
