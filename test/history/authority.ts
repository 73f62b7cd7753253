import { CaLoader } from "../../src/authority/keys/ca-loader.js";

/** An authority whose history is a list, for signers that run without an operator. */
export function authorityInMemory() {
  const entries = [];
  const revocations = { isCompromised: async () => false };
  return {
    entries,
    revocations,
    cas: new CaLoader(),
    history: { record: async (entry) => void entries.push(entry) },
  };
}
