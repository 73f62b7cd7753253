/** Changes to an endpoint's redirects and cookies. */
import type { Key } from "../../keys/key.js";
import { matching } from "../../keys/values.js";
import { regexText } from "../../model/patterns.js";
import type { Policy } from "../../model/policies.js";
import type { Template } from "../../model/template.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { refuse } from "../layers.js";
import { word } from "../values.js";
import { nginxTemplate } from "../variables.js";

const pair = matching(/^(off|[!-~]+ +([!-~]+|"[ -~]*"))$/, "off, or two texts with a blank between them");
const everywhere = { scope: "backend" } as const;

const keys = {
  from: annotation(
    "proxy-redirect-from",
    word,
    "A start of `Location` or `Refresh` to replace, or a regular expression after `~`.",
    everywhere,
  ),
  to: annotation("proxy-redirect-to", word, "What takes its place.", everywhere),
  domain: annotation("proxy-cookie-domain", pair, "`FROM TO`: replaces the `Domain` of cookies.", everywhere),
  path: annotation("proxy-cookie-path", pair, "`FROM TO`: replaces the start of their `Path`.", everywhere),
};

/** A part of a header. Each is a regular expression without groups of its own. */
interface Place {
  readonly header: string;
  readonly before: string;
  /** The characters of the part. */
  readonly inside: string;
}

const PLACES = {
  location: { header: "Location", before: "", inside: "." },
  refresh: { header: "Refresh", before: ".*?(?i:url)=", inside: "." },
  domain: { header: "Set-Cookie", before: ".*?; *(?i:domain)=", inside: "[^;]" },
  path: { header: "Set-Cookie", before: ".*?; *(?i:path)=", inside: "[^;]" },
} satisfies Record<string, Place>;

/** A text replaces the start of the part. A regular expression replaces all of it. */
function replacement(place: Place, from: string, to: string, key: Key, context: RouteContext): Policy {
  const [, mark, source = from] = /^(~\*?)(.+)$/.exec(from) ?? [];
  if (!mark && from.includes("$")) refuse(key, context.settings, "has a variable in the text to replace");
  if (to.includes("\\")) refuse(key, context.settings, "has a backslash in its replacement");

  const isDomain = place === PLACES.domain;
  const text = isDomain ? `\\.?(?i:${regexText(source.replace(/^\./, ""))})(?=;|$)` : regexText(source);
  const start = source.startsWith("^") ? "" : `${place.inside}*?`;
  const inner = source.replace(/^\^/, "").replace(/\$$/, "(?=;|$)");
  const flags = mark === "~*" || isDomain ? "i" : "";
  const wanted = mark ? `${start}(?${flags}:${inner})${place.inside}*` : text;

  // Group 1 is the text before the part, so the user's own group numbers move up by one.
  const parts = to
    .split(/\$([1-8])/)
    .flatMap((part, index): (Template[number] | number)[] =>
      index % 2 ? [Number(part) + 1] : [...nginxTemplate(part, key, context)],
    );
  return {
    type: "replaceInResponse",
    header: place.header,
    pattern: `^(${place.before})${wanted}`,
    by: [1, ...parts],
  };
}

export const nginxResponses: AnnotationTopic = {
  title: "An endpoint's redirects and cookies",
  annotations: Object.values(keys),

  apply({ policies }, context) {
    const { settings } = context;
    const [from = "off", to = "off"] = [settings.get(keys.from), settings.get(keys.to)];
    if (from !== "off" && from !== "default" && to !== "off") {
      for (const place of [PLACES.location, PLACES.refresh])
        policies.push(replacement(place, from, to, keys.to, context));
    }
    for (const part of ["domain", "path"] as const) {
      const [, old, next] = /^(\S+) +"?(.*?)"?$/.exec(settings.get(keys[part]) ?? "") ?? [];
      if (old && next !== undefined) policies.push(replacement(PLACES[part], old, next, keys[part], context));
    }
  },
};
