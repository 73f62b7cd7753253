import { Command } from "commander";
import { Certificate } from "../../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../../api/cert-manager/certificate-request.js";
import { ClusterIssuer, Issuer } from "../../../api/cert-manager/issuer.js";
import type { Kind } from "../../../api/kind.js";
import { Secret } from "../../../api/kubernetes/core.js";
import type { ObjectRef } from "../../../api/object.js";
import type { Requester } from "../../../api/policy/approval.js";
import { counted } from "../../../api/text-values.js";
import { type Forecast, forecasts } from "../../../certificates/forecast.js";
import { annotationFindings } from "../../../preflight/migrate/annotated.js";
import { certificateFindings } from "../../../preflight/migrate/certificates.js";
import { EFFECTS, type List, type MigrationFinding } from "../../../preflight/migrate/finding.js";
import { foreignCopyFindings } from "../../../preflight/migrate/foreign-copies.js";
import { leftoverFindings } from "../../../preflight/migrate/leftovers.js";
import { missingKeyFindings } from "../../../preflight/migrate/missing-keys.js";
import { policyFindings } from "../../../preflight/migrate/policies.js";
import { roleBindingFindings } from "../../../preflight/migrate/role-bindings.js";
import { specFindings } from "../../../preflight/migrate/specs.js";
import { createLog } from "../../../runtime/log.js";
import { Runtime } from "../../../runtime/runtime.js";
import type { Store } from "../../../store/store.js";
import { addClusterFlags, type ConnectFlags, outputFlag, withStore } from "../../connect.js";
import { EXIT, UsageError } from "../../exit.js";
import { addNamespaceFlags, type NamespaceFlags } from "../../flags/namespace-flags.js";
import { requesterFlag, requesterNamed } from "../../flags/requester-flag.js";
import { objectFlag } from "../../ingress/flags.js";
import {
  type AnnotationFlags,
  annotationOptions,
  annotationsFeature,
} from "../../operator/features/annotations.js";
import { printable, printJson } from "../../output/print.js";
import {
  type IngressForecast,
  ingressReport,
  isAnyClosed,
  verdictsInCluster,
  verdictsInFiles,
} from "./ingresses.js";
import { printConvertedValues } from "./print-values.js";

type MigrateFlags = ConnectFlags &
  NamespaceFlags &
  AnnotationFlags & {
    readonly requester?: Requester;
    readonly values?: string;
    readonly configmap?: ObjectRef;
    readonly ingresses?: boolean;
  };

/** The effects that somebody must look at before the move. */
const SURPRISES: readonly MigrationFinding["effect"][] = ["refuse", "deny", "reissue", "change"];

/** `certloom migrate`. */
export function migrateCommand(): Command {
  const command = addClusterFlags(new Command("migrate"))
    .description(
      "Report what a move from cert-manager, ingress-nginx or haproxy-ingress would change. It changes nothing.",
    )
    .argument("[paths...]", "judge only the Ingresses of these files or folders (- for stdin)")
    .option("--ingresses", "judge only the cluster's Ingresses")
    .addOption(objectFlag("configmap", "the ingress controller's ConfigMap (default: that of its chart)"))
    .addOption(requesterFlag("the ServiceAccount certloom in the cluster resource namespace"))
    .option(
      "--values <file>",
      "only turn this values file of cert-manager's chart into one for ours (- for stdin)",
    )
    .addOption(outputFlag());
  for (const flag of annotationsFeature.flags?.("cluster") ?? []) command.addOption(flag);
  return addNamespaceFlags(command).action(async (paths: string[], flags: MigrateFlags) => {
    if (flags.values !== undefined) return printConvertedValues(flags.values, flags.output);
    if (paths.length === 0) return withStore(flags, [], ({ store }) => migrate(store, flags));
    const { verdicts, isWhole } = await verdictsInFiles(paths, flags.configmap);
    printIngresses(verdicts, flags);
    if (!isWhole) process.exitCode = EXIT.notWell;
  });
}

function printIngresses(ingresses: readonly IngressForecast[], { output }: MigrateFlags): void {
  if (output === "json") printJson({ ingresses });
  else process.stdout.write(ingressReport(ingresses));
  process.exitCode = isAnyClosed(ingresses) ? EXIT.notWell : EXIT.ok;
}

async function migrate(store: Store, flags: MigrateFlags): Promise<void> {
  const options = annotationOptions(flags);
  const ingresses = await verdictsInCluster(store, flags.configmap, flags.ingresses);
  if (flags.ingresses || (ingresses.length > 0 && !(await store.servedVersion(Certificate))))
    return printIngresses(ingresses, flags);
  await requireAccess(store);
  const list: List = async (kind) => ((await store.servedVersion(kind)) ? store.list(kind) : []);

  const operator =
    flags.requester ?? requesterNamed(`system:serviceaccount:${flags.clusterResourceNamespace}:certloom`);

  const ofSpecs = await specFindings(list);
  const refused = ofSpecs.filter(({ effect }) => effect === "refuse");
  const foreseen = await forecastAll(store, flags.clusterResourceNamespace);
  const judged = foreseen.map((forecast) => certificateFindings(forecast, refused));
  const findings = [
    ...judged.flat(),
    ...ofSpecs,
    ...(await policyFindings(store, list, operator)),
    ...(await roleBindingFindings(list, flags.clusterResourceNamespace, operator.username ?? "")),
    ...(await foreignCopyFindings(store, list)),
    ...(await missingKeyFindings(store, flags.clusterResourceNamespace)),
    ...(await annotationFindings(list, options)),
    ...(await leftoverFindings(list)),
  ].sort((a, b) => a.kind.localeCompare(b.kind, "en") || a.object.localeCompare(b.object, "en"));

  const isUntouched = (own: MigrationFinding[]): boolean =>
    own.every(({ effect }) => effect === "ignore" || effect === "prepare");
  const totals = { certificates: judged.length, untouched: judged.filter(isUntouched).length };
  if (flags.output === "json") printJson({ ...totals, findings, ...(ingresses.length > 0 && { ingresses }) });
  else
    process.stdout.write(
      (ingresses.length > 0 ? `${ingressReport(ingresses)}\n` : "") + report(findings, totals),
    );
  // Scripts use this exit status to check a move from cert-manager, so Ingresses do not affect it.
  process.exitCode = findings.some(({ effect }) => SURPRISES.includes(effect)) ? EXIT.notWell : EXIT.ok;
}

/** A cache would wait for ever for a kind that is missing or forbidden. */
async function requireAccess(store: Store): Promise<void> {
  const kinds: Kind[] = [Certificate, CertificateRequest, Issuer, ClusterIssuer, Secret];
  for (const kind of kinds) {
    if (!(await store.servedVersion(kind))) {
      throw new UsageError(`This cluster serves no ${kind.kind}s, so there is no cert-manager to move from`);
    }
    await store.list(kind, { fields: { "metadata.name": "none" }, metadataOnly: true });
  }
}

/** The runtime runs no controller here. It is used only for its caches. */
async function forecastAll(store: Store, clusterResourceNamespace: string): Promise<Forecast[]> {
  const runtime = new Runtime({ store, log: createLog("warn") });
  const done = new AbortController();
  const running = runtime.run(done.signal);
  try {
    const all: Forecast[] = [];
    for await (const forecast of forecasts(runtime, clusterResourceNamespace)) all.push(forecast);
    return all;
  } finally {
    done.abort();
    await running;
  }
}

function report(
  findings: readonly MigrationFinding[],
  totals: { certificates: number; untouched: number },
): string {
  const sections = Object.entries(EFFECTS).flatMap(([effect, heading]) => {
    const lines = findings
      .filter((each) => each.effect === effect)
      .map(({ kind, object, message }) => printable(`  ${kind} ${object}: ${message}`));
    return lines.length > 0 ? [`${heading}:`, ...lines, ""] : [];
  });
  const summary = `${totals.untouched} of ${counted(totals.certificates, "Certificate")} would be taken over without a new issuance.`;
  return [...sections, `${summary} Nothing was changed.`, ""].join("\n");
}
