import type { Challenge } from "../../../api/acme/challenge.js";
import type { Runtime } from "../../../runtime/runtime.js";
import type { ChallengeSolver } from "../solver.js";

/** What the work on one Challenge is done with. */
export interface ChallengeDependencies {
  readonly runtime: Runtime;
  readonly solver: ChallengeSolver;
  /** The Challenge as it is now, our own writes included. */
  latest(): Challenge;
  /** How many Challenges of its namespace are open. */
  openCount(): number;
  /** Makes a change to a record or a route, once its solver has room for one more. */
  inTurn(change: () => Promise<void>): Promise<void>;
}
