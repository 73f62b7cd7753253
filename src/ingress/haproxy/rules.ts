import type { Backend } from "../model/backend.js";
import { fingerprint } from "../model/material.js";
import type { Template, Variable } from "../model/template.js";
import { contentFile, type ProxyFile } from "./files.js";
import type { Layout } from "./layout.js";
import { BACKEND_PHASES, type BackendPhase, PhasedLines } from "./phases.js";
import { convertersOf, fetchOf } from "./samples.js";
import { formatText, quote, section } from "./text.js";

/**
 * Fields that rules can change, or that differ each time they are read. They are saved before any rule runs.
 */
const UNSTABLE: ReadonlySet<Variable["field"]> = new Set([
  "pathAndQuery",
  "querySuffix",
  "query",
  "target",
  "hostAndPath",
  "pathAfter",
  "pathGroup",
  "portSuffix",
  "requestId",
]);

const IS_REFUSED = "{ var(txn.refused) -m found }";

const denial = (status: number): string => (status === 403 ? "deny" : `deny deny_status ${status}`);

/** The lines of a backend as they are gathered, with the sections and files that they need. */
export class BackendRules extends PhasedLines<BackendPhase> {
  readonly sections = new Set<string>();
  readonly files: ProxyFile[] = [];

  constructor(
    readonly mode: Backend["mode"],
    readonly layout: Layout,
    /** The statuses for which a service makes error pages. */
    readonly pagedStatuses: readonly number[] = [],
  ) {
    super(BACKEND_PHASES);
  }

  /**
   * Refuses a request, with the error service's page if there is one for the status. `condition` begins with
   * `if` or `unless`. `action` gives the proxy's own answer.
   */
  refuse(phase: BackendPhase, status: number, condition: string, action = denial(status)): void {
    if (!this.pagedStatuses.includes(status)) {
      this.add(phase, `http-request ${action} ${condition}`);
      return;
    }
    // Test the condition only once: it may have to hash a password.
    this.add(
      phase,
      `http-request set-var(txn.refused) int(${status}) ${condition}`,
      `http-request lua.refusal_page if ${IS_REFUSED}`,
      `http-request ${action} if ${IS_REFUSED}`,
    );
  }

  /** Adds a file, and gives its path. */
  file(content: string): string {
    const file = contentFile(this.layout.dataFolder, "plain", content);
    this.files.push(file);
    return file.path;
  }

  /** Makes HAProxy load a Lua script. A HAProxy without Lua then refuses only the backends that need one. */
  script(content: string): void {
    this.sections.add(section("global", [`lua-load-per-thread ${this.file(content)}`]));
  }

  /** A condition on an address. The ranges are in a file, since a line holds only 64 words. */
  isAmong(sample: string, ranges: readonly string[]): string {
    return `{ ${sample} -m ip -f ${this.file(`${ranges.join("\n")}\n`)} }`;
  }

  /** A template as one word of log format. Once the response has come, the request can no longer be read. */
  format(template: Template, when: "request" | "response" = "request"): string {
    const parts = template.map((part) => {
      if (typeof part === "string") return formatText(part);
      if (part.field === "snippet") return part.format;
      const isGone = when === "response" && part.field !== "responseHeader";
      const sample = isGone || UNSTABLE.has(part.field) ? this.#saved(fetchOf(part)) : fetchOf(part);
      return `%[${[sample, ...convertersOf(part)].join()}]`;
    });
    return quote(parts.join("") || "%[str()]");
  }

  #saved(sample: string): string {
    const name = `txn.saved_${fingerprint(sample).slice(0, 12)}`;
    this.addOnce("prepare", `http-request set-var(${name}) ${quote(sample)}`);
    return `var(${name})`;
  }
}
