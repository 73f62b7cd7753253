import { domainToASCII } from "node:url";
import { Command } from "commander";
import { explain, type Subject, type SubjectKind } from "../../insight/explain/explain.js";
import { explainedKinds } from "../../insight/explain/kinds.js";
import { operatorStateOf } from "../../insight/health/operator-state.js";
import { Lookup } from "../../insight/objects/lookup.js";
import { systemClock } from "../../time/clock.js";
import { addConnectFlags, type ConnectFlags, withStore } from "../connect.js";
import { EXIT, UsageError } from "../exit.js";
import { addNamespaceFlags, type NamespaceFlags } from "../flags/namespace-flags.js";
import { explanationText } from "../output/explain-tree.js";
import { printJson } from "../output/print.js";

/** The words for each kind, as kubectl takes them. */
const KIND_WORDS: readonly (readonly [RegExp, SubjectKind])[] = [
  [/^(certs?|certificates?)(\.cert-manager\.io)?$/i, "certificate"],
  [/^secrets?$/i, "secret"],
  [/^(ing|ingress|ingresses)(\.networking\.k8s\.io)?$/i, "ingress"],
  [/^(gtw|gateways?)(\.gateway\.networking\.k8s\.io)?$/i, "gateway"],
  [/^host$/i, "host"],
];

/** `certloom explain`. */
export function explainCommand(): Command {
  const command = new Command("explain")
    .description("Show a certificate's chain and its first broken link. Exits with 1 if there is one.")
    .argument(
      "<subject>",
      "NAME, or certificate/NAME, secret/NAME, ingress/NAME, gateway/NAME, host/NAME, or a URL",
    )
    .argument("[name]", "the name, if the first argument is only the kind");
  return addNamespaceFlags(addConnectFlags(command)).action(run);
}

async function run(
  first: string,
  second: string | undefined,
  flags: ConnectFlags & NamespaceFlags,
): Promise<void> {
  const asked = parseSubject(second === undefined ? first : `${first}/${second}`);
  await withStore(flags, explainedKinds, async ({ store, namespace }) => {
    const { clusterResourceNamespace, trustNamespace, allNamespaces: everywhere } = flags;
    const now = systemClock.now();
    const context = {
      lookup: new Lookup(store),
      now,
      operator: await operatorStateOf(store, now),
      clusterResourceNamespace,
      trustNamespace,
    };
    const confined = flags.namespace !== undefined && !everywhere;
    const explanation = await explain(context, { ...asked, namespace, everywhere, confined });

    if (flags.output === "json") printJson(explanation);
    else process.stdout.write(explanationText(explanation));
    process.exitCode = explanation.healthy ? EXIT.ok : EXIT.notWell;
  });
}

function parseSubject(text: string): Pick<Subject, "kind" | "name"> {
  const url = /^[^/]+:\d+$/.test(text) ? `https://${text}` : text;
  if (/^https?:\/\//.test(url) && URL.canParse(url))
    return { kind: "host", name: new URL(url).hostname.replace(/^\[|\]$|\.$/g, "") };

  const [name, word, ...rest] = text.split("/").reverse();
  const kind = KIND_WORDS.find(([pattern]) => pattern.test(word ?? ""))?.[1];
  if (!name || rest.length > 0 || (word !== undefined && !kind)) {
    throw new UsageError(
      `cannot explain "${text}"; write NAME or KIND/NAME, where KIND is certificate, secret, ingress, gateway or host, and give the namespace with -n`,
    );
  }
  const isInternational = /\P{ASCII}/u.test(name);
  return { kind, name: (isInternational ? domainToASCII(name) || name : name).replace(/\.$/, "") };
}
