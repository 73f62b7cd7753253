import { Pod } from "../../../api/kubernetes/workloads.js";
import type { Backend, Endpoint } from "../../model/backend.js";
import type { RequestCondition } from "../../model/routing.js";
import { type Context, key, type Topic, type ValueType } from "../key.js";
import { listOf, oneOf } from "../values.js";

const HEAVIEST = 256;

interface Group {
  readonly label: string;
  readonly value: string;
  readonly weight: number;
}

const group: ValueType<Group> = {
  expects: "LABEL=VALUE=WEIGHT",
  parse(text) {
    const [, label, value, weight] = /^([\w./-]+)=([\w.-]+)=(\d+)$/.exec(text) ?? [];
    return label && value ? { label, value, weight: Math.min(Number(weight), HEAVIEST) } : undefined;
  },
};

const selector: ValueType<{ name: string; label: string }> = {
  expects: "NAME:LABEL",
  parse(text) {
    const [, name, label] = /^(\w[\w.-]*):\s*([\w./-]+)$/.exec(text) ?? [];
    return name && label ? { name, label } : undefined;
  },
};

const keys = {
  balance: key({
    name: "blue-green-balance",
    scope: "backend",
    type: listOf(group),
    meaning:
      "Weights for Pods by label, such as `group=blue=1,group=green=4`. Other Pods get no new clients.",
  }),
  oldBalance: key({
    name: "blue-green-deploy",
    scope: "backend",
    type: listOf(group),
    meaning: "Used if `blue-green-balance` is not set.",
  }),
  mode: key({
    name: "blue-green-mode",
    scope: "backend",
    type: oneOf("deploy", "pod"),
    default: "deploy",
    meaning: "Whether a weight is that of a whole group, or of each of its Pods.",
  }),
  header: key({
    name: "blue-green-header",
    scope: "backend",
    type: selector,
    meaning:
      "`HEADER:LABEL`: a request to an Ingress with that header goes to the Pods whose label has its value.",
  }),
  cookie: key({
    name: "blue-green-cookie",
    scope: "backend",
    type: selector,
    meaning: "The same for a cookie. The header goes first.",
  }),
};

interface Choice {
  readonly condition: RequestCondition;
  readonly label: string;
  readonly endpoints: readonly Endpoint[];
}

/** For each backend, the groups of its endpoints that a request can ask for. */
const choices = new WeakMap<Backend, Choice[]>();

function labelOf({ target }: Endpoint, label: string, { view, service }: Context): string | undefined {
  const namespace = service?.object.metadata.namespace;
  return target?.name ? view.get(Pod, { namespace, name: target.name })?.metadata.labels?.[label] : undefined;
}

function weigh(serving: readonly Endpoint[], groups: readonly Group[], context: Context): void {
  const groupOf = (endpoint: Endpoint): Group | undefined =>
    groups.find(({ label, value }) => labelOf(endpoint, label, context) === value);
  const members = serving.map(groupOf);
  const perPod = context.settings.get(keys.mode) === "pod";
  const shares = members.map(
    (own) => (own?.weight ?? 0) / (perPod ? 1 : members.filter((other) => other === own).length),
  );
  const scale = perPod ? 1 : HEAVIEST / Math.max(...shares);

  serving.forEach((endpoint, index) => {
    const share = shares[index];
    endpoint.weight = share ? Math.max(1, Math.round(share * scale)) : 0;
  });
}

function choicesOf(serving: readonly Endpoint[], by: "header" | "cookie", context: Context): Choice[] {
  const chooser = context.settings.get(keys[by]);
  if (!chooser) return [];
  const values = serving.map((endpoint) => labelOf(endpoint, chooser.label, context));

  return [...new Set(values.filter((value) => value !== undefined))].sort().map((value) => ({
    condition: { type: by, name: chooser.name, value },
    label: `${chooser.label}=${value}`,
    endpoints: serving.filter((_, index) => values[index] === value),
  }));
}

export const blueGreen: Topic = {
  title: "Blue-green",
  keys: Object.values(keys),

  backend(backend, context) {
    const { settings } = context;
    const serving = backend.endpoints.filter(({ weight }) => weight > 0);
    const offered = [...choicesOf(serving, "header", context), ...choicesOf(serving, "cookie", context)];
    if (offered.length > 0) choices.set(backend, offered);

    const groups = settings.get(keys.balance) ?? settings.get(keys.oldBalance);
    if (!groups) return;
    weigh(serving, groups, context);
    backend.variant += ` ${settings.get(keys.mode)}=${JSON.stringify(groups)}`;
  },

  /** Each group gets a route and a backend of its own, so that it is balanced and its Pods need no reload. */
  served({ routes }) {
    for (const route of [...routes]) {
      const whole = route.backends[0]?.backend;
      if (!whole) continue;
      for (const { condition, label, endpoints } of choices.get(whole) ?? []) {
        const backend = {
          ...whole,
          variant: `${whole.variant} only ${label}`,
          endpoints: endpoints.map((endpoint) => ({ ...endpoint, weight: 1 })),
        };
        routes.push({
          ...route,
          conditions: [...route.conditions, condition],
          backends: [{ backend, weight: 1 }],
        });
      }
    }
  },
};
