import type { OperatorState } from "../health/facts.js";
import type { OperatorNamespaces } from "../health/overview.js";
import type { Lookup } from "../objects/lookup.js";

/** What an explanation is made from. */
export interface ExplainContext extends OperatorNamespaces {
  readonly lookup: Lookup;
  readonly now: Date;
  readonly operator: OperatorState;
}
