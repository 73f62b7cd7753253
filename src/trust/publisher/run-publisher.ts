import { generatedName } from "../../api/generated-name.js";
import { ClusterTrustBundle } from "../../api/kubernetes/cluster-trust-bundle.js";
import { type RunOptions, runProgram } from "../../runtime/open-runtime.js";
import { addPublisher } from "./publisher.js";
import { type RootSource, sourceFeed } from "./root-source.js";

/** What `runPublisher` publishes, and where. */
export interface PublisherOptions extends Omit<RunOptions, "namespace"> {
  /** Such as `example.com/my-signer`. */
  readonly signerName: string;
  readonly source: RootSource;
}

/** Keeps exactly one ClusterTrustBundle for a signer, with the source's current roots, until it is stopped. */
export async function runPublisher(options: PublisherOptions): Promise<void> {
  const { signerName, source } = options;
  const feed = sourceFeed(signerName, source, `the source of ${signerName}`);
  const name = generatedName("certloom-publisher", [signerName]);
  await runProgram(
    { name, kinds: [ClusterTrustBundle], setUp: (runtime) => addPublisher(runtime, [feed]) },
    options,
  );
}
