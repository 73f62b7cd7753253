import { Option } from "commander";
import { CertificateRequest } from "../../../api/cert-manager/certificate-request.js";
import { HistoryBatch } from "../../../api/certloom/history-batch.js";
import { CertificateSigningRequest } from "../../../api/kubernetes/signing-requests.js";
import { addHistoryController } from "../../../authority/history/controller.js";
import { flagValue } from "../../exit.js";
import { durationFlag } from "../../flags/value-flags.js";
import type { OperatorFeature } from "../feature.js";

interface HistoryFlags {
  readonly historyRetention: number;
  readonly historyMaxSize: number;
}

const DEFAULT_SIZE = "64Mi";
const UNITS: Readonly<Record<string, number>> = { Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };

function parseSize(text: string): number {
  const [, count, unit = ""] = /^([1-9]\d*)(Ki|Mi|Gi)$/.exec(text) ?? [];
  if (!count) throw new Error("It must be a whole number with Ki, Mi or Gi, such as 64Mi.");
  return Number(count) * (UNITS[unit] ?? 1);
}

/** The record of what was issued and denied. */
export const historyFeature: OperatorFeature<HistoryFlags> = {
  kinds: [HistoryBatch, CertificateRequest],

  flags: () => [
    durationFlag("history-retention", "how long after expiry a certificate stays in the history", "8760h"),
    new Option("--history-max-size <size>", "how much the history may take in the store")
      .argParser(flagValue(parseSize))
      .default(parseSize(DEFAULT_SIZE), DEFAULT_SIZE),
  ],

  setUp(runtime, flags, { mode, authority }) {
    const isClusterWide = mode === "cluster" && runtime.namespace === undefined;
    const kinds = [CertificateRequest, ...(isClusterWide ? [CertificateSigningRequest] : [])];
    const retention = {
      keepFor: flags.historyRetention,
      maxSize: flags.historyMaxSize,
      namespace: runtime.namespace,
    };
    addHistoryController(runtime, authority.history, kinds, retention);
  },
};
