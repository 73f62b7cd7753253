import { isDeepStrictEqual } from "node:util";
import { Certificate, type CertificateStatus } from "../api/cert-manager/certificate.js";
import { asJson } from "../api/json.js";
import { clientObjection } from "../pki/index.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Cause } from "./decide/cause.js";
import { type CertificateReport, refusedStatus, statusOf } from "./status.js";

const MISSES_WINDOWS: Cause = {
  reason: "WindowError",
  message:
    "No window of spec.renewal.windows is open before the certificate expires, so it will be renewed outside them",
};

type Reporting = Pick<Runtime, "store" | "clock" | "events">;

/** Writes a Certificate's status. When the status changes, it also sends a Warning for each problem. */
export async function report(
  runtime: Reporting,
  certificate: Certificate,
  found: CertificateReport,
): Promise<void> {
  const { pair, progress, problem, renewal } = found;
  const trouble =
    "obstacle" in progress ? progress.obstacle : progress.kind === "failed" ? progress.failure : undefined;
  const objection = pair && progress.kind === "none" ? clientObjection(pair.chain, pair.cas) : undefined;
  const warnings = [
    trouble,
    problem,
    renewal?.missesWindows ? MISSES_WINDOWS : undefined,
    objection ? { reason: "ClientsMayRefuse", message: objection } : undefined,
  ];
  await publish(runtime, certificate, statusOf(certificate, found, runtime.clock.now()), warnings);
}

/** Tells why a Certificate is not acted on. */
export async function reportRefusal(
  runtime: Reporting,
  certificate: Certificate,
  refusal: Cause,
): Promise<void> {
  await publish(runtime, certificate, refusedStatus(certificate, refusal, runtime.clock.now()), [refusal]);
}

/** Uses a patch, since server-side apply cannot remove an `Issuing` condition that another program set. */
async function publish(
  { store, events }: Reporting,
  certificate: Certificate,
  status: CertificateStatus,
  warnings: readonly (Cause | undefined)[],
): Promise<void> {
  const before: Record<string, unknown> = certificate.status ?? {};
  const after: Record<string, unknown> = asJson(status);
  const changed = Object.keys({ ...before, ...after }).filter(
    (field) => !isDeepStrictEqual(before[field], after[field]),
  );
  if (changed.length === 0) return;

  const patch = {
    metadata: { resourceVersion: certificate.metadata.resourceVersion },
    status: Object.fromEntries(changed.map((field) => [field, after[field] ?? null])),
  };
  await store.patch(Certificate, certificate.metadata, patch, { subresource: "status" });
  for (const warning of warnings) if (warning) events.warning(certificate, warning.reason, warning.message);
}
