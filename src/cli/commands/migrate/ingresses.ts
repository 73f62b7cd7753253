/** The part of `certloom migrate` that is about the Ingresses of ingress-nginx and haproxy-ingress. */
import { Command } from "commander";
import { ConfigMap } from "../../../api/kubernetes/core.js";
import { Ingress, IngressClass } from "../../../api/kubernetes/networking.js";
import { keyOf, type ObjectRef } from "../../../api/object.js";
import { type ClassGroup, classGroupsOf } from "../../../ingress/forecast/classes.js";
import type { Objects } from "../../../ingress/forecast/snapshot.js";
import { type IngressForecast, verdictsOn } from "../../../ingress/forecast/verdicts.js";
import { layoutUnder } from "../../../ingress/haproxy/layout.js";
import type { SourceOptions } from "../../../ingress/options.js";
import { describeProblem } from "../../../store/folder/manifests/problem.js";
import type { Store } from "../../../store/store.js";
import { failedWith } from "../../../store/store-error.js";
import { UsageError } from "../../exit.js";
import { type ServingFlags, servingFlags } from "../../ingress/flags.js";
import { sourceOptions } from "../../ingress/setup.js";
import { printable } from "../../output/print.js";
import { readManifestsAt } from "../check.js";

export type { IngressForecast };

const NAME_LABEL = "app.kubernetes.io/name";

const HEADINGS = {
  closed: "Would be closed, in whole or in part",
  different: "Would be served differently",
  same: "Would be served the same",
} as const;

/** The options of a proxy that serves a class, with the default flags. */
function optionsFor(
  { dialect, name, controller }: ClassGroup,
  configmap: ObjectRef | undefined,
): SourceOptions {
  const command = new Command();
  for (const flag of servingFlags("folder")) command.addOption(flag);
  const isNginx = dialect === "ingress-nginx";
  const flags = {
    ...command.opts<ServingFlags>(),
    configmap,
    ingressNginx: isNginx,
    enableSslPassthrough: true,
  };
  const place = { layout: layoutUnder("/"), external: true, controllerNamespace: "default", presetKeys: {} };
  const options = sourceOptions(flags, { ...place, mode: "folder" });

  const served = { ingressClass: name, controllerName: controller ?? "" };
  if (!options.nginx) return { ...options, ...served, classPrecedence: true };
  return { ...options, annotationPrefixes: [], nginx: { ...options.nginx, ...served, classByName: true } };
}

/** The ConfigMap that a controller's own chart made, if there is just one. */
function configMapOf({ dialect }: ClassGroup, configMaps: readonly ConfigMap[]): ObjectRef | undefined {
  const [only, ...more] = configMaps.filter(
    ({ metadata }) =>
      metadata.labels?.[NAME_LABEL] === dialect && !/-(tcp|udp|headers|template)$|leader/.test(metadata.name),
  );
  return more.length === 0 ? only?.metadata : undefined;
}

async function verdictsAmong(
  objects: Objects,
  configMaps: () => Promise<ConfigMap[]>,
  configMap: ObjectRef | undefined,
): Promise<IngressForecast[]> {
  const ingresses = await objects.list(Ingress);
  const groups = ingresses.length > 0 ? classGroupsOf(ingresses, await objects.list(IngressClass)) : [];
  if (configMap && !(await objects.get(ConfigMap, configMap)))
    throw new UsageError(`--configmap names ${keyOf(configMap)}, which does not exist`);
  const candidates = groups.length > 0 && !configMap ? await configMaps() : [];

  const verdicts = new Map<string, IngressForecast>();
  for (const group of groups) {
    const options = optionsFor(group, configMap ?? configMapOf(group, candidates));
    for (const verdict of await verdictsOn(group, objects, options))
      verdicts.set(`${verdict.kind} ${verdict.object}`, verdict);
  }
  return [...verdicts].sort(([a], [b]) => a.localeCompare(b, "en")).map(([, verdict]) => verdict);
}

/** The verdicts on a cluster's Ingresses. Without the rights to judge them it says so and gives none, unless they are required. */
export async function verdictsInCluster(
  store: Store,
  configMap: ObjectRef | undefined,
  areRequired = false,
): Promise<IngressForecast[]> {
  try {
    return await verdictsAmong(store, () => store.list(ConfigMap, { metadataOnly: true }), configMap);
  } catch (error) {
    if (areRequired || !failedWith(error, "Forbidden")) throw error;
    process.stderr.write(`Ingresses are left out of this report: ${printable(error.message)}\n`);
    return [];
  }
}

/**
 * The verdicts on the Ingresses in files. An unreadable manifest is reported, and the others are still
 * judged.
 */
export async function verdictsInFiles(
  paths: readonly string[],
  configMap: ObjectRef | undefined,
): Promise<{ verdicts: IngressForecast[]; isWhole: boolean }> {
  const files = await readManifestsAt(paths);
  const manifests = files.flatMap((file) => file.manifests).filter(({ valid }) => valid);
  const errors = files.flatMap(({ problems }) => problems).filter(({ severity }) => severity === "error");
  for (const error of errors) process.stderr.write(`${printable(describeProblem(error))}\n`);

  const objects: Objects = {
    list: async ({ kind, group }) =>
      manifests
        .filter((each) => each.kind.kind === kind && each.kind.group === group)
        .map(({ object }) => object as never),
    get: async (kind, ref) =>
      (await objects.list(kind)).find(({ metadata }) => keyOf(metadata) === keyOf(ref)),
  };
  const verdicts = await verdictsAmong(objects, () => objects.list(ConfigMap), configMap);
  if (verdicts.length === 0)
    process.stderr.write("These files hold no valid Ingress of ingress-nginx or haproxy-ingress\n");
  return { verdicts, isWhole: errors.length === 0 && verdicts.length > 0 };
}

/** Whether somebody must act before the move. */
export function isAnyClosed(verdicts: readonly IngressForecast[]): boolean {
  return verdicts.some(({ verdict }) => verdict === "closed");
}

/** The verdicts as text for people. */
export function ingressReport(verdicts: readonly IngressForecast[]): string {
  const sections = Object.entries(HEADINGS).flatMap(([verdict, heading]) => {
    const lines = verdicts
      .filter((each) => each.verdict === verdict)
      .flatMap(({ kind, object, reasons }) =>
        (reasons.length > 0 ? reasons : [""]).map(
          (reason) => `  ${kind} ${object}${reason && ": "}${reason}`,
        ),
      );
    return lines.length > 0 ? [`${heading}:`, ...lines.map(printable), ""] : [];
  });
  const ingresses = verdicts.filter(({ kind }) => kind === Ingress.kind);
  const same = ingresses.filter(({ verdict }) => verdict === "same").length;
  const total = ingresses.length === 1 ? "1 Ingress" : `${ingresses.length} Ingresses`;
  const lacksConfigMap = ingresses.length > 0 && ingresses.length === verdicts.length;
  return [
    ...sections,
    `${same} of ${total} of ingress-nginx or haproxy-ingress would be served the same.`,
    ...(lacksConfigMap ? ["The controller's ConfigMap was not read; name it with --configmap."] : []),
    "",
  ].join("\n");
}
