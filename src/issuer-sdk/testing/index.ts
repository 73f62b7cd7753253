export { type ConformanceCase, conformanceCases } from "./conformance.js";
export type { ConformanceOptions, Feature } from "./options.js";
