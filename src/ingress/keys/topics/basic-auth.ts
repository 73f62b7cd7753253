import type { Contents } from "../../inputs/source.js";
import type { Backend } from "../../model/backend.js";
import type { User } from "../../model/policies.js";
import { type Context, type Key, key, RouteRefusal, type Topic } from "../key.js";
import { secretOfKey } from "../references.js";
import { matching, oneOf, secretName } from "../values.js";

const keys = {
  secret: key({
    name: "auth-secret",
    scope: "path",
    type: secretName,
    guards: true,
    meaning:
      "A Secret whose `auth` lists who is let in, one a line: `USER:HASH` as `htpasswd` or `mkpasswd` writes it, or `USER::PASSWORD`.",
  }),
  realm: key({
    name: "auth-realm",
    scope: "path",
    type: matching(/^[^"\\\p{Cc}]+$/u, "one line without quotes"),
    default: "localhost",
    meaning: "The realm that browsers are told.",
  }),
  type: key({
    name: "auth-type",
    scope: "path",
    type: oneOf("basic"),
    guards: true,
    meaning: "From older manifests. It closes the route unless `auth-secret` is set.",
  }),
};

/** Whether a key that guards HTTP is set and can act. On a TCP backend its annotation is warned of. */
export function guardsHttp(guard: Key, { mode }: Backend, { settings, view }: Context): boolean {
  if (settings.get(guard) === undefined) return false;
  if (mode === "tcp" && settings.isLocal(guard)) {
    view.warn(
      settings.origin(guard)?.object,
      "MisplacedKey",
      `${guard.name} cannot guard TCP connections or TLS that is passed through`,
    );
  }
  return mode === "http";
}

/** The users of a Secret. It throws if a line cannot be read, or there is none. */
export function usersOf({ data }: Contents): User[] {
  const lines = (data.get("auth") ?? data.get("content") ?? "").split("\n").map((line) => line.trim());
  const users = lines.flatMap((line, index): User[] => {
    if (line === "" || line.startsWith("#")) return [];
    const [, user, clear, password] = /^([^:]+):(:?)(.+)$/.exec(line) ?? [];
    if (!user || !password || password === ":")
      throw new Error(`line ${index + 1} of its auth is neither USER:HASH nor USER::PASSWORD`);
    return [clear ? { name: user, password } : { name: user, hash: password }];
  });
  if (users.length === 0) throw new Error("it has no auth that lists a user");
  return users;
}

export const basicAuth: Topic = {
  title: "Passwords",
  keys: Object.values(keys),

  backend(backend, context) {
    const { settings } = context;
    if (settings.get(keys.type) && !settings.get(keys.secret))
      throw new RouteRefusal(settings.origin(keys.type)?.object, "auth-type needs auth-secret");
    const users =
      guardsHttp(keys.secret, backend, context) && secretOfKey(keys.secret, "passwd", context, usersOf);
    if (users) backend.policies.push({ type: "basicAuth", realm: settings.get(keys.realm), users });
  },
};
