/** Kubernetes' label selector. An empty one matches everything. */
export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** Whether `labels` meet every term of `selector`. An unknown operator matches nothing. */
export function matchesLabels(selector: LabelSelector, labels: Record<string, string> = {}): boolean {
  const equalities = Object.entries(selector.matchLabels ?? {});
  if (equalities.some(([key, value]) => labels[key] !== value)) return false;

  return (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
    const present = Object.hasOwn(labels, key);
    const listed = present && values.some((value) => value === labels[key]);
    if (operator === "In") return listed;
    if (operator === "NotIn") return !listed;
    if (operator === "Exists") return present;
    return operator === "DoesNotExist" && !present;
  });
}
