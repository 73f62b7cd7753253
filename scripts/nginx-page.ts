import type { Annotation } from "../src/ingress/nginx/annotation.js";
import { GLOBAL_AUTH_KEYS } from "../src/ingress/nginx/topics/external-auth.js";
import { ANNOTATIONS, nginxTopics } from "../src/ingress/nginx/topics.js";
import {
  type AnnotationOutcome,
  UNSUPPORTED_ANNOTATIONS,
  UNSUPPORTED_KEYS,
  type Unsupported,
} from "../src/ingress/nginx/unsupported.js";
import { REQUEST_VARIABLES, ROUTE_VARIABLES } from "../src/ingress/nginx/variables.js";
import { table } from "./keys-page.js";

const INTRODUCTION = `<!-- biome-ignore-all format: \`npm run reference\` makes this page from src/ingress/nginx. -->

# The annotations of ingress-nginx

These apply with [\`--ingress-nginx\`](../guides/ingress-nginx.md), as \`nginx.ingress.kubernetes.io/NAME\`. One marked **host** applies
to all paths of the host, whichever Ingress of the host's namespace sets it. One marked **both** can be set in the ConfigMap
too. A value that cannot be read gets a Warning Event and is ignored. If the annotation guards access, its route is closed.`;

const PLACES: Record<string, string> = { path: "", backend: "both", host: "host" };

const OUTCOMES: Record<AnnotationOutcome, string> = {
  needless: "Accepted",
  refused: "A Warning Event",
  guard: "The route is closed",
};

const code = (names: Iterable<string>, before = ""): string =>
  [...names].map((name) => `\`${before}${name}\``).join(", ");

const defaultOf = (annotation: Annotation): string =>
  annotation.default ? code([annotation.default.replace(/,(?! )/g, ", ")]) : "";

function meaningOf({ meaning, differs, partial }: Annotation): string {
  return differs ? `${meaning} **${partial ? "In part" : "Differs"}:** ${differs}` : meaning;
}

function unsupportedTable(entries: readonly Unsupported[]): string {
  return table(
    ["Name", "Outcome", "Why"],
    entries.map(({ names, outcome, reason }) => [code(names), OUTCOMES[outcome], reason]),
  );
}

/** How many annotations there are of each sort. */
export function annotationCounts(): Record<"working" | "partial" | AnnotationOutcome, number> {
  const partial = [...ANNOTATIONS.values()].filter((annotation) => annotation.partial).length;
  const count = (wanted: AnnotationOutcome): number =>
    UNSUPPORTED_ANNOTATIONS.filter(({ outcome }) => outcome === wanted).flatMap(({ names }) => names).length;
  return {
    working: ANNOTATIONS.size - partial,
    partial,
    needless: count("needless"),
    refused: count("refused"),
    guard: count("guard"),
  };
}

/** The page docs/reference/ingress-nginx-annotations.md. */
export function nginxPage(): string {
  const { working, partial, needless, refused, guard } = annotationCounts();
  const sections = nginxTopics.flatMap(({ title, annotations }) => {
    const rows = annotations
      .filter(({ scope }) => scope !== "global")
      .map((each) => [code([each.name]), PLACES[each.scope] ?? "", defaultOf(each), meaningOf(each)]);
    return rows.length > 0 ? [`## ${title}`, table(["Annotation", "Scope", "Default", "Meaning"], rows)] : [];
  });
  const globalKeys = nginxTopics
    .flatMap(({ annotations }) => annotations)
    .filter(({ scope }) => scope === "global");

  const parts = [
    INTRODUCTION,
    `${working} annotations work and ${partial} work in part. Of those [without effect](#without-effect), ${needless} are needless here, ${refused} get a Warning, and ${guard} close their route.`,
    ...sections,
    "## Without effect",
    'A value that asks for nothing, such as `enable-modsecurity: "false"`, is accepted. A name that this page lacks gets a Warning, and closes the route if it looks like a guard.',
    unsupportedTable(UNSUPPORTED_ANNOTATIONS),
    "## Variables",
    `${code([...REQUEST_VARIABLES.keys(), ...ROUTE_VARIABLES.keys()], "$")}, \`$http_NAME\`, \`$cookie_NAME\`, \`$arg_NAME\`, and \`$1\` to \`$9\`. Any other closes the route. \`$uri\` is normalized and stays escaped.`,
    "## The ConfigMap",
    "It takes the annotations marked **both**, these keys, and [those of haproxy-ingress](ingress-keys.md). `use-proxy-protocol` and `ssl-dh-param` are among the latter, and `ssl-ciphers` there holds for every host.",
    table(
      ["Key", "Default", "Meaning"],
      [
        ...globalKeys.map((each) => [code([each.name]), defaultOf(each), meaningOf(each)]),
        [code(GLOBAL_AUTH_KEYS), "", "As the annotations, for every path without `auth-url`."],
      ],
    ),
    "These have no effect. Any other key gets a Warning Event.",
    unsupportedTable(UNSUPPORTED_KEYS),
  ];
  return `${parts.join("\n\n")}\n`;
}
