import { InvalidArgumentError, Option } from "commander";
import { ClusterTrustBundle } from "../../../api/kubernetes/cluster-trust-bundle.js";
import { ConfigMap, Namespace, Secret } from "../../../api/kubernetes/core.js";
import { Bundle } from "../../../api/trust/bundle.js";
import { followRevocations } from "../../../authority/revocation/index.js";
import { unlessAborted } from "../../../runtime/abort.js";
import { messageOf } from "../../../runtime/log.js";
import { addBundleController } from "../../../trust/bundle/controller.js";
import { addInjector } from "../../../trust/injector/controller.js";
import { type Injectable, injectables } from "../../../trust/injector/injectables.js";
import { annotatedFeed } from "../../../trust/publisher/annotated-feed.js";
import { addPublisher } from "../../../trust/publisher/publisher.js";
import { fileRoots, sourceFeed } from "../../../trust/publisher/root-source.js";
import { signerNameProblem, trustBundleOf } from "../../../trust/publisher/signer.js";
import { BundleRoots } from "../../../trust/roots/bundle-roots.js";
import { type DefaultCas, loadDefaultCas } from "../../../trust/roots/default-cas.js";
import { InjectedRoots } from "../../../trust/roots/injected-roots.js";
import { parseRoots } from "../../../trust/roots/roots.js";
import { StoredRoots } from "../../../trust/roots/stored-roots.js";
import { UsageError } from "../../exit.js";
import { booleanFlag } from "../../flags/boolean-flag.js";
import { listFlag } from "../../flags/value-flags.js";
import type { OperatorFeature } from "../feature.js";

interface SignerFile {
  readonly signerName: string;
  readonly path: string;
}

interface TrustFlags {
  readonly [injectable: string]: unknown;
  readonly once?: boolean;
  readonly trustBundle?: readonly SignerFile[];
  readonly defaultPackageLocation?: string;
  readonly secretTargetsEnabled?: boolean;
  readonly filterExpiredCertificates?: boolean;
  readonly filterNonCaCerts?: boolean;
  readonly targetNamespaces?: readonly string[];
  readonly enableCertificatesDataSource?: boolean;
}

function addSignerFile(text: string, earlier: readonly SignerFile[] = []): SignerFile[] {
  const [signerName = "", ...rest] = text.split("=");
  const path = rest.join("=");
  const problem = path === "" ? "write SIGNER=FILE" : signerNameProblem(signerName);
  if (problem) throw new InvalidArgumentError(problem);
  return [...earlier, { signerName, path }];
}

function injectableFlag({ kind }: Injectable): Option {
  return booleanFlag(`enable-${kind.plural}-injectable`, `inject CAs into annotated ${kind.kind}s`, true);
}

async function defaultCasAt(path: string | undefined): Promise<DefaultCas | undefined> {
  try {
    return path ? await loadDefaultCas(path) : undefined;
  } catch (error) {
    throw new UsageError(`--default-package-location ${path}: ${messageOf(error)}`);
  }
}

/**
 * A file has no status in which to report errors. So an error fails a single run, after all other work is
 * done.
 */
async function checkAtEnd(files: readonly SignerFile[], signal: AbortSignal): Promise<void> {
  await unlessAborted(signal);
  for (const { signerName, path } of files) {
    try {
      trustBundleOf(parseRoots(await fileRoots(path).read(), path));
    } catch (error) {
      throw new Error(`--trust-bundle ${signerName}: ${messageOf(error)}`);
    }
  }
}

/** Bundles, ClusterTrustBundles and the CA injector, under trust-manager's and cainjector's flags. */
export const trustFeature: OperatorFeature<TrustFlags> = {
  kinds: [Bundle, ClusterTrustBundle, ConfigMap, Namespace, Secret, ...injectables.map(({ kind }) => kind)],

  flags: () => [
    new Option(
      "--trust-bundle <signer=file>",
      "publish the roots in a file as a signer's ClusterTrustBundle (repeatable)",
    ).argParser(addSignerFile),
    new Option("--default-package-location <file>", "a JSON package of the roots for useDefaultCAs"),
    listFlag("target-namespaces", "the only namespaces that Bundles write to; with none named, all"),
    booleanFlag("secret-targets-enabled", "let Bundles write Secrets", true),
    booleanFlag("filter-expired-certificates", "leave expired certificates out of Bundles", false),
    booleanFlag("filter-non-ca-certs", "leave certificates that are not a CA's out of Bundles", false),
    booleanFlag("enable-certificates-data-source", "inject CAs from Certificates", true),
    ...injectables.map(injectableFlag),
  ],

  async setUp(runtime, flags, { trustNamespace, clusterResourceNamespace, apiServerCa }) {
    const files = (flags.trustBundle ?? []).map(({ signerName, path }) =>
      sourceFeed(signerName, fileRoots(path), path),
    );
    if (flags.once) runtime.task({ run: (signal) => checkAtEnd(flags.trustBundle ?? [], signal) });
    // All else here acts on cluster-scoped objects, which an operator kept to one namespace leaves alone.
    if (runtime.namespace) return addPublisher(runtime, files);

    const stored = new StoredRoots(runtime);
    const bundleRoots = new BundleRoots(runtime, stored, {
      trustNamespace,
      filters: { expired: flags.filterExpiredCertificates === true, nonCa: flags.filterNonCaCerts === true },
      defaultCas: await defaultCasAt(flags.defaultPackageLocation),
    });
    addBundleController(runtime, bundleRoots, {
      trustNamespace,
      revocations: followRevocations(runtime, clusterResourceNamespace),
      secretTargets: flags.secretTargetsEnabled !== false,
      targetNamespaces: flags.targetNamespaces?.length ? flags.targetNamespaces : undefined,
    });

    addPublisher(runtime, [
      ...files,
      annotatedFeed(runtime, { stored, bundleRoots, clusterResourceNamespace }),
    ]);

    const certificates = flags.enableCertificatesDataSource !== false;
    const enabled = injectables.filter((each) => flags[injectableFlag(each).attributeName()] !== false);
    addInjector(runtime, new InjectedRoots(runtime, stored, { certificates, apiServerCa }), enabled);
  },
};
