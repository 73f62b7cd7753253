import { Option } from "commander";
import type { Requester } from "../../api/policy/approval.js";

/** A user, with the groups that follow from its name. */
export function requesterNamed(username: string): Requester {
  const namespace = /^system:serviceaccount:([^:]+):/.exec(username)?.[1];
  const ofAccount = namespace ? ["system:serviceaccounts", `system:serviceaccounts:${namespace}`] : [];
  return { username, groups: [...ofAccount, "system:authenticated"] };
}

/** `--requester`, for commands that judge Certificates by policies. */
export function requesterFlag(byDefault: string): Option {
  const description = `the user that the operator runs as, which policies see (default: ${byDefault})`;
  return new Option("--requester <user>", description).argParser(requesterNamed);
}
