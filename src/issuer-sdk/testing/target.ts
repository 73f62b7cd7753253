import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import type { Kind } from "../../api/kind.js";
import { ConfigMap, Event, Secret } from "../../api/kubernetes/core.js";
import { createLog } from "../../runtime/log.js";
import { withRuntimeStore } from "../../runtime/open-runtime.js";
import { Runtime } from "../../runtime/runtime.js";
import { openFolderStore } from "../../store/folder/folder-store.js";
import type { Store } from "../../store/store.js";
import { addIssuerControllers } from "../controllers.js";
import type { ConformanceOptions } from "./options.js";

/** A cluster stores a damaged request and leaves it to the issuer, so the suite's own folder does too. */
const { group, versions, kind, plural, namespaced } = CertificateRequest;
const UncheckedRequest: Kind = { group, versions, kind, plural, namespaced };

const KINDS: readonly Kind[] = [UncheckedRequest, Secret, ConfigMap, Event];

/** Runs `work` on the store where the issuer is, starting the issuer first if it is given as code. */
export async function withTarget(
  { target, namespace = "default" }: ConformanceOptions,
  work: (store: Store) => Promise<void>,
): Promise<void> {
  const log = createLog("error");
  if (!("issuer" in target)) return await withRuntimeStore(target, KINDS, log, work);

  const kinds = [...target.issuer.kinds, ...KINDS];
  const state = await mkdtemp(join(tmpdir(), "certloom-conformance-"));
  const store = await openFolderStore({ state, kinds, log, watch: false });
  const stop = new AbortController();
  let running: Promise<void> | undefined;
  try {
    for (const object of target.objects) {
      const kind = kinds.find((each) => each.kind === object.kind);
      if (!kind) throw new Error(`target.objects: a ${object.kind} is no issuer, Secret or ConfigMap`);
      const metadata = { ...(kind.namespaced && { namespace }), ...object.metadata };
      await store.create(kind, { ...object, metadata });
    }
    const runtime = new Runtime({ store, log });
    addIssuerControllers(runtime, target.issuer, { cluster: false });
    running = runtime.run(stop.signal);
    await work(store);
  } finally {
    stop.abort();
    await running;
    await store.close();
    await rm(state, { recursive: true, force: true });
  }
}
