import type { Warn } from "../model/routing.js";
import { type Key, RouteRefusal } from "./key.js";
import { refusedKeys } from "./refused-keys.js";
import type { Layer } from "./settings.js";
import { topics } from "./topics.js";

/** Keys that limit access. Ignoring one would leave a route open that its author meant to protect. */
const GUARDING = /^(auth-|oauth|waf$|(allow|deny|white|black)list-)/;

const known = new Map<string, Key>(
  topics
    .flatMap((topic) => topic.keys)
    .flatMap((key) => [key.name, ...(key.formerNames ?? [])].map((name) => [name, key] as const)),
);

/** Warns of each key of a layer that has no effect there. */
export function warnOfUnknownKeys({ object, values, scopes }: Layer, warn: Warn): void {
  for (const name of values.keys()) {
    const key = known.get(name);
    const reason = refusedKeys.get(name);
    if (reason) {
      warn(object, "UnsupportedKey", `${name} is refused: ${reason}`);
    } else if (!key) {
      warn(object, "UnsupportedKey", `${name} is not a key that Certloom supports`);
    } else if (!scopes.includes(key.scope)) {
      const cure = key.scope === "global" ? "the global ConfigMap" : "the Ingress";
      warn(object, "MisplacedKey", `${name} has no effect here; set it in ${cure}`);
    } else if (
      key.scope === "frontend" &&
      !/^redirect-/.test(name) &&
      !scopes.includes("global") &&
      !values.has("http-frontend")
    ) {
      warn(object, "MisplacedKey", `${name} has no effect on the shared ports; set http-frontend too`);
    }
  }
}

/** Throws a `Refusal` if a layer asks for a guard that we lack. */
export function refuseUnknownGuards(layers: readonly Layer[]): void {
  for (const { object, values, scopes } of layers) {
    for (const [name, value] of scopes.includes("path") ? values : []) {
      if (!known.has(name) && GUARDING.test(name) && value.trim() !== "") {
        throw new RouteRefusal(object, `${name} guards access, and Certloom does not support it`);
      }
    }
  }
}
