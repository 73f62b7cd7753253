import { parse } from "@bufbuild/cel";

/** A node of a parsed CEL expression. */
export type Expression = NonNullable<ReturnType<typeof parse>["expr"]>;

/** The nodes directly below a node. */
export function childrenOf({ exprKind: node }: Expression): Expression[] {
  const present = (nodes: (Expression | undefined)[]): Expression[] =>
    nodes.filter((each) => each !== undefined);
  switch (node.case) {
    case "selectExpr":
      return present([node.value.operand]);
    case "callExpr":
      return present([node.value.target, ...node.value.args]);
    case "listExpr":
      return node.value.elements;
    case "structExpr":
      return node.value.entries.flatMap(({ keyKind, value }) =>
        present([keyKind.case === "mapKey" ? keyKind.value : undefined, value]),
      );
    case "comprehensionExpr": {
      const { iterRange, accuInit, loopCondition, loopStep, result } = node.value;
      return present([iterRange, accuInit, loopCondition, loopStep, result]);
    }
    default:
      return [];
  }
}

/** The content of a node that calls a function. */
export function callOf(name: string, args: Expression[]): Expression["exprKind"] {
  const node = parse("f()").expr?.exprKind;
  if (node?.case !== "callExpr") throw new Error("the CEL parser did not read a call");
  return { case: "callExpr", value: { ...node.value, function: name, args } };
}
