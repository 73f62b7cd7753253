import {
  type CelFunc,
  CelScalar,
  type CelValue,
  celFunc,
  celMethod,
  isCelError,
  isCelList,
  isCelMap,
} from "@bufbuild/cel";
import type { Budget } from "./cel.js";
import { callOf, childrenOf, type Expression } from "./cel-syntax.js";

const CHARGE = "@charge";
const CHARACTERS_PER_UNIT = 10;
const TOO_COSTLY = "the rules went over their cost limit";

/** Methods whose work grows with the product of their operands' sizes, and what each costs to begin. */
const COSTLY_METHODS = new Map([
  ["replace", 0],
  ["join", 0],
  ["matches", 50],
]);

/**
 * Counts the work of CEL expressions, which the library does not. Each value that an expression
 * computes costs a unit, and more by its size.
 */
export class CostMeter {
  /** To be added to the environment. */
  readonly functions: readonly CelFunc[];
  #budget: Budget = { remaining: 0 };

  constructor(known: Iterable<CelFunc>) {
    const charge = celFunc(CHARGE, [CelScalar.DYN], CelScalar.DYN, (value) => {
      this.#chargeFor(value);
      return value;
    });
    this.functions = [charge, ...[...known].flatMap((each) => this.#chargedBeforehand(each))];
  }

  /** Rewrites an expression so that every part of it is charged for. */
  instrument(expression: Expression): void {
    const { exprKind: node } = expression;
    for (const child of childrenOf(expression)) {
      this.instrument(child);
      // Do not charge for a loop's accumulator. Its parts were charged for when they were added.
      const isAccumulator =
        child.exprKind.case === "identExpr" && /^(@|__)result/.test(child.exprKind.value.name);
      const isLoopStep = node.case === "comprehensionExpr" && child === node.value.loopStep;
      if (!isAccumulator && !isLoopStep && node.case !== "selectExpr")
        child.exprKind = callOf(CHARGE, [{ ...child }]);
    }
  }

  /**
   * Runs an instrumented program on a budget. `||` and `&&` can hide an error, so the budget is checked again
   * at the end.
   */
  run<T>(budget: Budget, program: () => T): T | Error {
    this.#budget = budget;
    const result = program();
    return budget.remaining < 0 ? new Error(TOO_COSTLY) : result;
  }

  #charge(units: number): void {
    this.#budget.remaining -= units;
    if (this.#budget.remaining < 0) throw new Error(TOO_COSTLY);
  }

  #chargeFor(value: CelValue): void {
    const isText = typeof value === "string" || value instanceof Uint8Array;
    this.#charge(1 + (isText ? value.length / CHARACTERS_PER_UNIT : 0));
    if (isCelList(value)) for (const item of value) this.#chargeFor(item);
    if (isCelMap(value)) for (const item of value.values()) this.#chargeFor(item);
  }

  #chargedBeforehand(method: CelFunc): CelFunc[] {
    const base = COSTLY_METHODS.get(method.name);
    if (base === undefined || !method.target) return [];
    const charge = (units: number): void => this.#charge(units);

    return [
      celMethod(method.name, method.target, method.arguments, CelScalar.DYN, function (...args) {
        const longest = Math.max(0, ...args.map(lengthOf));
        charge(base + (lengthOf(this) * longest) / CHARACTERS_PER_UNIT ** 2);
        const result = method.call(0, this, [...args]);
        if (result === undefined || isCelError(result))
          throw result ?? new Error("found no matching overload");
        return result;
      }),
    ];
  }
}

function lengthOf(value: CelValue): number {
  return typeof value === "string" ? value.length : isCelList(value) ? value.size : 0;
}
