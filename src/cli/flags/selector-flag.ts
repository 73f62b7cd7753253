import { Option } from "commander";
import type { LabelSelector } from "../../api/label-selector.js";
import { flagValue } from "../exit.js";

type Term = NonNullable<LabelSelector["matchExpressions"]>[number];

const TERM = /^(?:(!)\s*)?([\w./-]+)(?:\s*(==|=|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?$/;

/** kubectl's `-l`. Its value is a `LabelSelector`. */
export function selectorFlag(): Option {
  const description = "only those whose labels match, such as app=web,tier!=test";
  return new Option("-l, --selector <labels>", description).argParser(flagValue(parseSelector));
}

/** A label selector as kubectl takes it. */
export function parseSelector(text: string): LabelSelector {
  const commaOutsideBrackets = /,(?![^(]*\))/;
  return { matchExpressions: text.split(commaOutsideBrackets).map((term) => parseTerm(term.trim())) };
}

function parseTerm(term: string): Term {
  const [, not, key, comparison, value = "", membership, list = ""] = TERM.exec(term) ?? [];
  if (!key || (not && (comparison || membership))) {
    throw new Error("Write terms such as a=b, a!=b, a, !a, a in (b,c) or a notin (b,c), parted by commas.");
  }
  if (comparison) return { key, operator: comparison === "!=" ? "NotIn" : "In", values: [value] };
  if (!membership) return { key, operator: not ? "DoesNotExist" : "Exists" };
  return {
    key,
    operator: membership === "in" ? "In" : "NotIn",
    values: list.split(",").map((each) => each.trim()),
  };
}
