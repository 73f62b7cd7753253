import type { FastCgi } from "../model/backend.js";
import { fingerprint } from "../model/material.js";
import type { BackendRules } from "./rules.js";
import { quote, section } from "./text.js";

/** Adds the application by which a backend speaks FastCGI. Scripts are looked for from `/` unless a parameter says. */
export function addFastCgi({ index, parameters }: FastCgi, rules: BackendRules): void {
  const lines = [
    "docroot /",
    ...(index ? [`index ${quote(index)}`] : []),
    ...parameters.map(([name, value]) => `set-param ${quote(name)} ${rules.format(value)}`),
    // HAProxy hides this header from applications unless told.
    "pass-header Authorization",
  ];
  const name = `_fcgi_${fingerprint(lines.join("\n"))}`;
  rules.sections.add(section(`fcgi-app ${name}`, lines));
  rules.add("settings", `filter fcgi-app ${name}`, `use-fcgi-app ${name}`);
}
