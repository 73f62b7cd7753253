import type { OperatorState } from "../health/facts.js";
import type { OperatorNamespaces, Overview } from "../health/overview.js";
import type { Lookup } from "../objects/lookup.js";

/** What an explanation is made from. */
export interface ExplainOptions extends OperatorNamespaces {
  readonly lookup: Lookup;
  readonly now: Date;
  readonly operator: OperatorState;
}

/** What the links of one explanation share. */
export interface ExplainContext extends ExplainOptions {
  /** By namespace. A Gateway can lead to hundreds of Certificates, and each is judged among the same objects. */
  readonly overviews: Map<string | undefined, Promise<Overview>>;
}
