import { key, type Topic } from "../key.js";
import { oneOf } from "../values.js";

/** How a path of type ImplementationSpecific is matched. */
export const pathType = key({
  name: "path-type",
  scope: "path",
  type: oneOf("begin", "exact", "prefix", "regex"),
  default: "begin",
  meaning: "How an `ImplementationSpecific` path is matched. `begin` goes by characters, in any case.",
});

export const paths: Topic = { title: "Paths", keys: [pathType] };
