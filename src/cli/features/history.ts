import { HistoryBatch } from "../../api/certloom/history-batch.js";
import type { Feature } from "../feature.js";

/** The record of what was issued and denied. */
export const historyFeature: Feature = {
  kinds: [HistoryBatch],
  setUp() {},
};
