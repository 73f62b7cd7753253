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
  // HAProxy refuses a FastCGI application in a backend without a FastCGI server, and a spare has no servers.
  rules.add("settings", `use-fcgi-app ${name}`, "server _no_endpoint 127.0.0.1:1 proto fcgi disabled");
}
