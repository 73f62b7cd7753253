import { boolean, listOf, matching, wholeNumber } from "../../keys/values.js";
import { regexText } from "../../model/patterns.js";
import { type AnnotationTopic, annotation } from "../annotation.js";

const origin = matching(/^(\*|null|[a-z][\w+.-]*:\/\/(\*\.)?[\w.-]+(:\d+)?)$/i, "* or SCHEME://HOST[:PORT]");
const names = matching(/^[\w*, -]+$/, "names with commas between them");

const keys = {
  enabled: annotation("enable-cors", boolean, "Sets the headers of CORS, and answers `OPTIONS` with 204."),
  origins: annotation(
    "cors-allow-origin",
    listOf(matching(/^[ -~]+$/, "an origin")),
    "The origins that are allowed. `*.` matches one label.",
    { default: "*", guards: true },
  ),
  methods: annotation("cors-allow-methods", names, "The methods.", {
    default: "GET, PUT, POST, DELETE, PATCH, OPTIONS",
  }),
  headers: annotation("cors-allow-headers", names, "The headers.", {
    default:
      "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization",
  }),
  exposed: annotation("cors-expose-headers", names, "The headers that scripts may read."),
  credentials: annotation("cors-allow-credentials", boolean, "Whether credentials are allowed.", {
    default: "true",
  }),
  maxAge: annotation(
    "cors-max-age",
    wholeNumber(),
    "How many seconds a browser may remember the answer to `OPTIONS`.",
    {
      default: "1728000",
    },
  ),
};

const patternOf = (text: string): string => `(?i)^${text.split("*").map(regexText).join("[a-z0-9-]+")}$`;

export const nginxCors: AnnotationTopic = {
  title: "CORS",
  annotations: Object.values(keys),

  apply({ policies }, { settings, view, location }) {
    if (!settings.get(keys.enabled)) return;
    const origins = settings.get(keys.origins).filter((text) => {
      if (origin.parse(text)) return true;
      view.warn(
        location.ingress,
        "InvalidKey",
        `cors-allow-origin has ${text}, which is not ${origin.expects}; it is ignored`,
      );
      return false;
    });
    const exposed = settings.get(keys.exposed);
    policies.push({
      type: "cors",
      origin: origins.includes("*") ? { fixed: "*" } : { listed: [], patterns: origins.map(patternOf) },
      methods: [settings.get(keys.methods)],
      headers: [settings.get(keys.headers)],
      exposedHeaders: exposed ? [exposed] : undefined,
      credentials: settings.get(keys.credentials),
      maxAge: settings.get(keys.maxAge),
      answers: "allowedOptions",
    });
  },
};
