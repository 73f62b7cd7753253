import { keyOf } from "../../../api/object.js";
import { usersOf } from "../../keys/topics/basic-auth.js";
import { matching, oneOf } from "../../keys/values.js";
import type { BasicAuth, DigestAuth } from "../../model/policies.js";
import { annotation, type RouteContext } from "../annotation.js";
import { namedBy, refuse } from "../layers.js";
import { nameOfObject } from "../values.js";

const guards = { guards: true };

const keys = {
  type: annotation(
    "auth-type",
    oneOf("basic", "digest"),
    "`basic` or `digest` asks for a password, which endpoints are not shown.",
    {
      ...guards,
      differs: "With `digest`, an address is not locked out after five wrong passwords.",
      differsIf: (values) => values.get("auth-type")?.trim() === "digest",
    },
  ),
  secret: annotation("auth-secret", nameOfObject, "The Secret with the users and their hashes.", guards),
  form: annotation(
    "auth-secret-type",
    oneOf("auth-file", "auth-map"),
    "Whether its key `auth` holds a file of `htpasswd` or `htdigest`, or each key is a user.",
    { ...guards, default: "auth-file" },
  ),
  realm: annotation("auth-realm", matching(/^[^"\\\p{Cc}]+$/u, "one line without quotes"), "The realm.", {
    default: "Authentication Required",
  }),
};

export const basicAuthKeys = Object.values(keys);

/** The guard that asks for a password, if the annotations have one. */
export function basicAuthOf(context: RouteContext): BasicAuth | DigestAuth | undefined {
  const { settings, view, location } = context;
  const type = settings.get(keys.type);
  if (!type) {
    if (settings.origin(keys.secret))
      view.warn(location.ingress, "MisplacedKey", "auth-secret has no effect without auth-type");
    return undefined;
  }
  const secret = namedBy(keys.secret, "Secret", context) ?? refuse(keys.type, settings, "needs auth-secret");

  const lines =
    settings.get(keys.form) === "auth-map"
      ? [...secret.data].map(([user, hash]) => `${user}:${hash.trim()}`)
      : (secret.data.get("auth") ?? "").split("\n");
  const realm = settings.get(keys.realm);
  try {
    if (type === "digest")
      return {
        type: "digestAuth",
        realm,
        users: digestUsers(lines, realm),
        scope: keyOf(secret.object.metadata),
      };
    const data = new Map([["auth", lines.map(inOurForm).join("\n")]]);
    return { type: "basicAuth", realm, users: usersOf({ ...secret, data }) };
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    return refuse(keys.secret, settings, `names a Secret that cannot be used: ${error.message}`);
  }
}

/** nginx takes a comment after a second colon, and `{PLAIN}` before a password in the clear. */
function inOurForm(line: string): string {
  return line.replace(/^([^:]*:[^:]*):.*/s, "$1").replace(/^([^:]*:)\{PLAIN\}/, "$1:");
}

/** The users of one realm in a file of `htdigest`. It throws if a line cannot be read, or there is none. */
function digestUsers(lines: readonly string[], realm: string): DigestAuth["users"] {
  const users = lines.flatMap((line, index) => {
    if (line.trim() === "" || line.startsWith("#")) return [];
    const [, name, ownRealm, hash] = /^([^:]+):(.*):([0-9a-f]{32})$/i.exec(line.trim()) ?? [];
    if (!name || !hash) throw new Error(`line ${index + 1} is not USER:REALM:HASH, as htdigest writes it`);
    return ownRealm === realm ? [{ name, hash: hash.toLowerCase() }] : [];
  });
  if (users.length === 0) throw new Error(`it lists no user for the realm "${realm}" of auth-realm`);
  return users;
}
