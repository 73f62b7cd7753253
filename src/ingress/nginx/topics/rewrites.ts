import { hostname, listOf, oneLine } from "../../keys/values.js";
import type { Backend } from "../../model/backend.js";
import type { Template } from "../../model/template.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { isRewritten, rewriteTarget, useRegex } from "../locations.js";
import { word } from "../values.js";
import { nginxTemplate, templateOfKey } from "../variables.js";
import { onlyRedirecting } from "./redirects.js";

const forwardedPrefix = annotation(
  "x-forwarded-prefix",
  oneLine,
  "Sets `X-Forwarded-Prefix` on requests that `rewrite-target` rewrites.",
);

const virtualHost = annotation("upstream-vhost", word, "The `Host` header that endpoints get.");

export const serverAlias = annotation(
  "server-alias",
  listOf(hostname, /[,\s]/),
  "More names for the host. One that an Ingress has is left to that Ingress.",
  { scope: "host" },
);

/** The target with the client's query after its own. A last `?` drops the client's. */
function targetOf(text: string, context: RouteContext): Template {
  const [path = "", ...queries] = text.replace(/\?$/, "").split("?");
  const start = nginxTemplate(path, rewriteTarget, context);
  const ownQuery = nginxTemplate(queries.join("?"), rewriteTarget, context).map((part) =>
    typeof part !== "string" && part.field === "pathGroup"
      ? { ...part, transforms: ["queryEscape" as const] }
      : part,
  );
  const target = ownQuery.length > 0 ? [...start, "?", ...ownQuery] : start;
  if (text.endsWith("?")) return target;
  return [
    ...target,
    {
      field: "querySuffix",
      transforms: ownQuery.length > 0 ? ["unlessBareMark", "asMoreQuery"] : ["unlessBareMark"],
    },
  ];
}

function addRewrite(backend: Backend, context: RouteContext): void {
  const { settings, location, view } = context;
  const text = settings.get(rewriteTarget);
  const prefix = templateOfKey(forwardedPrefix, context);
  if (!text || !isRewritten(location) || location.isFallback) {
    if (prefix && !text)
      view.warn(location.ingress, "MisplacedKey", "x-forwarded-prefix has no effect without rewrite-target");
    return;
  }

  const target = targetOf(text, context);
  if (/^(https?:\/\/|\$scheme)/.test(text)) {
    backend.policies.push(...onlyRedirecting(302, target));
    return;
  }
  if (prefix) backend.policies.push({ type: "requestHeaders", set: [["X-Forwarded-Prefix", prefix]] });
  backend.policies.push({ type: "rewrite", pathAndQuery: target });
}

export const rewrites: AnnotationTopic = {
  title: "Paths and names",
  annotations: [useRegex, rewriteTarget, forwardedPrefix, virtualHost, serverAlias],

  apply(backend, context) {
    addRewrite(backend, context);
    const host = templateOfKey(virtualHost, context);
    if (host) backend.policies.push({ type: "rewrite", host });
  },
};
