import { usersOf } from "../../keys/topics/basic-auth.js";
import { matching, oneOf } from "../../keys/values.js";
import type { BasicAuth } from "../../model/policies.js";
import { annotation, type RouteContext } from "../annotation.js";
import { namedBy, refuse } from "../layers.js";
import { nameOfObject } from "../values.js";

const guards = { guards: true };

const keys = {
  type: annotation(
    "auth-type",
    oneOf("basic", "digest"),
    "`basic` asks for a password, which endpoints are not shown. `digest` closes the route.",
    guards,
  ),
  secret: annotation("auth-secret", nameOfObject, "The Secret with the users and their hashes.", guards),
  form: annotation(
    "auth-secret-type",
    oneOf("auth-file", "auth-map"),
    "Whether its key `auth` holds a file of `htpasswd`, or each key is a user.",
    { ...guards, default: "auth-file" },
  ),
  realm: annotation("auth-realm", matching(/^[^"\\\p{Cc}]+$/u, "one line without quotes"), "The realm.", {
    default: "Authentication Required",
  }),
};

export const basicAuthKeys = Object.values(keys);

/** The guard that asks for a password, if the annotations have one. */
export function basicAuthOf(context: RouteContext): BasicAuth | undefined {
  const { settings, view, location } = context;
  const type = settings.get(keys.type);
  if (!type) {
    if (settings.origin(keys.secret))
      view.warn(location.ingress, "MisplacedKey", "auth-secret has no effect without auth-type: basic");
    return undefined;
  }
  if (type === "digest") refuse(keys.type, settings, "is digest, which Certloom does not have; use basic");
  const secret = namedBy(keys.secret, "Secret", context) ?? refuse(keys.type, settings, "needs auth-secret");

  const lines =
    settings.get(keys.form) === "auth-map"
      ? [...secret.data].map(([user, hash]) => `${user}:${hash.trim()}`)
      : (secret.data.get("auth") ?? "").split("\n");
  try {
    const data = new Map([["auth", lines.map(inOurForm).join("\n")]]);
    return { type: "basicAuth", realm: settings.get(keys.realm), users: usersOf({ ...secret, data }) };
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    return refuse(keys.secret, settings, `names a Secret that cannot be used: ${error.message}`);
  }
}

/** nginx takes a comment after a second colon, and `{PLAIN}` before a password in the clear. */
function inOurForm(line: string): string {
  return line.replace(/^([^:]*:[^:]*):.*/s, "$1").replace(/^([^:]*:)\{PLAIN\}/, "$1:");
}
