import {
  type CelFunc,
  CelScalar,
  type CelValue,
  celEnv,
  celFunc,
  celMethod,
  isCelError,
  mapType,
  parse,
  plan,
} from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import { CostMeter } from "./cel-cost.js";
import { callOf, childrenOf, type Expression } from "./cel-syntax.js";

/** The variable `cr`. */
export interface RuleRequest {
  readonly name: string;
  readonly namespace: string;
  readonly username: string;
  readonly groups: readonly string[];
}

/** How much work the rules of one policy may still do on one request. */
export interface Budget {
  remaining: number;
}

/** A compiled rule. It gives its verdict on a value, or the error that kept it from one. */
export type CompiledRule = (self: string, cr: RuleRequest, budget: Budget) => boolean | Error;

const { BOOL, INT, STRING } = CelScalar;
const ACCOUNT = mapType(STRING, STRING);
const ACCOUNT_USERNAME = /^system:serviceaccount:([a-z0-9-]{1,63}):([a-z0-9.-]{1,253})$/;

/** Go's `strings.Replace`. The library's copies the whole text for each match, which can take seconds. */
function replace(this: string, old: string, replacement: string, most = -1n): string {
  const parts = old === "" ? ["", ...this, ""] : this.split(old);
  const replaced = parts.splice(0, most < 0n ? parts.length : Number(most) + 1);
  return [replaced.join(replacement), ...parts].join(old);
}

/** approver-policy's own functions, and those of Go's string functions that the library lacks or does badly. */
const additions: CelFunc[] = [
  celFunc("isServiceAccount", [STRING], BOOL, (username) => ACCOUNT_USERNAME.test(username)),
  celFunc("serviceAccount", [STRING], ACCOUNT, (username) => {
    const [, namespace, name] = ACCOUNT_USERNAME.exec(username) ?? [];
    if (!namespace || !name) throw new Error(`${JSON.stringify(username)} is not a service account`);
    return new Map(Object.entries({ namespace, name }));
  }),
  celMethod("getName", ACCOUNT, [], STRING, function () {
    return String(this.get("name"));
  }),
  celMethod("getNamespace", ACCOUNT, [], STRING, function () {
    return String(this.get("namespace"));
  }),
  celMethod("replace", STRING, [STRING, STRING], STRING, replace),
  celMethod("replace", STRING, [STRING, STRING, INT], STRING, replace),
  celMethod("reverse", STRING, [], STRING, function () {
    return [...this].reverse().join("");
  }),
];

const SAMPLE: RuleRequest = {
  name: "a",
  namespace: "a",
  username: "system:serviceaccount:a:a",
  groups: ["a"],
};
const TYPE_NAMES = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

const functions = [...strings.filter(({ name }) => name !== "replace"), ...additions];
const meter = new CostMeter(celEnv({ funcs: functions }).funcs);
const environment = celEnv({ funcs: [...functions, ...meter.functions] });

/** Compiles a rule. Throws if it is not CEL, names something unknown, or gives no boolean. */
export function compileRule(text: string, costLimit: number): CompiledRule {
  const expr = text.trim() ? parse(text).expr : undefined;
  if (!expr) throw new Error("it is empty; in YAML, a rule that starts with ! must be in quotes");
  resolveNames(expr, ["self", "cr", ...TYPE_NAMES]);
  meter.instrument(expr);
  const program = plan(environment, expr);

  const evaluate = (self: string, cr: RuleRequest, budget: Budget): CelValue | Error => {
    const result = meter.run(budget, () => program({ self, cr: new Map(Object.entries(cr)) }));
    return isCelError(result) ? new Error(result.message) : result;
  };

  // The library has no type checker. A trial run finds the type errors in the parts that it evaluates.
  const trial = evaluate("a", SAMPLE, { remaining: costLimit });
  if (trial instanceof Error && trial.message.includes("no matching overload")) throw trial;
  if (!(trial instanceof Error) && typeof trial !== "boolean") throw new Error("it must give true or false");

  return (self, cr, budget) => {
    const result = evaluate(self, cr, budget);
    return result instanceof Error ? result : result === true;
  };
}

/** Throws on a variable, a field of `cr` or a function that does not exist. */
function resolveNames(expression: Expression, variables: readonly string[]): void {
  const { exprKind: node } = expression;
  if (node.case === "identExpr" && !variables.includes(node.value.name)) {
    throw new Error(`there is no variable ${node.value.name}; use self or cr`);
  }

  const operand = node.case === "selectExpr" ? node.value.operand?.exprKind : undefined;
  if (node.case === "selectExpr" && operand?.case === "identExpr" && operand.value.name === "cr") {
    const { field, testOnly } = node.value;
    if (!Object.hasOwn(SAMPLE, field)) throw new Error(`cr has no field ${field}`);
    // In approver-policy `cr` is a protobuf message, which does not "have" an empty field.
    if (testOnly) expression.exprKind = parse(`size(cr.${field}) > 0`).expr?.exprKind ?? node;
    return;
  }

  if (node.case === "callExpr") {
    const { target, function: name, args } = node.value;
    if (target?.exprKind.case === "identExpr" && target.exprKind.value.name === "strings") {
      expression.exprKind = callOf(`strings.${name}`, args);
      resolveNames(expression, variables);
      return;
    }
    const [text, ...patterns] = args;
    // CEL also has `matches(text, pattern)`. The library has only the method.
    if (name === "matches" && !target) Object.assign(node.value, { target: text, args: patterns });
    const isOperator = !/^[a-z]/i.test(name);
    if (!isOperator && name !== "dyn" && !environment.funcs.find(name))
      throw new Error(`there is no function ${name}`);
  }

  const bound = node.case === "comprehensionExpr" ? [node.value.iterVar, node.value.accuVar] : [];
  for (const child of childrenOf(expression)) resolveNames(child, [...variables, ...bound]);
}
