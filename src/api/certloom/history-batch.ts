import * as z from "zod";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn } from "../schema/crd.js";
import { withRules } from "../schema/rule.js";

/** What a batch says of itself, so that retention can be planned from metadata alone. */
export const historyAnnotations = {
  entries: "certloom.dev/entries",
  bytes: "certloom.dev/bytes",
  firstExpiry: "certloom.dev/first-expiry",
  lastExpiry: "certloom.dev/last-expiry",
} as const;

/**
 * On the batches of an operator that watches one namespace: that namespace. Such an operator prunes only its
 * own batches.
 */
export const HISTORY_NAMESPACE_LABEL = "certloom.dev/namespace";

const spec = withRules(
  z.object({
    entries: z.string().describe("A JSON list of entries, compressed with gzip, as base64."),
  }),
  // Only the API server sees the value before an update.
  [{ message: "cannot be changed", cel: "self.entries == oldSelf.entries", holds: () => true }],
).describe("The entries. They cannot be changed.");

/** Some entries of the history. It has no namespace, so it outlives tenants and is out of their reach. */
export type HistoryBatch = Resource<z.infer<typeof spec>, never>;
export const HistoryBatch = defineKind({
  group: "certloom.dev",
  version: "v1alpha1",
  kind: "HistoryBatch",
  plural: "historybatches",
  namespaced: false,
  description:
    "Some entries of the record of issued certificates and denied requests. The operator writes it, and `certloom history` reads it.",
  columns: [
    { name: "Entries", type: "string", jsonPath: ".metadata.annotations.certloom\\.dev/entries" },
    { name: "Last Expiry", type: "string", jsonPath: ".metadata.annotations.certloom\\.dev/last-expiry" },
    ageColumn,
  ],
  spec,
});
