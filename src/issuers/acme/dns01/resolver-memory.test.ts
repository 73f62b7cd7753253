import { describe, expect, it } from "vitest";
import { ResolverMemory } from "./resolver-memory.js";

const at = (seconds) => new Date(seconds * 1000);
const published = (values, name = "a.test") => ({ name, values, ttl: 60_000 });

describe("what the CA's resolver may hold", () => {
  it("lets values that were published together, and other names, be validated at once", () => {
    const memory = new ResolverMemory();
    expect(memory.admit(published(["apex", "wildcard"]), "apex", at(0))).toBeUndefined();
    expect(memory.admit(published(["wildcard"]), "wildcard", at(1))).toBeUndefined();
    expect(memory.admit(published(["new"], "b.test"), "new", at(2))).toBeUndefined();
  });

  it("holds a new value back for one TTL from the end of the last validation", () => {
    const memory = new ResolverMemory();
    memory.admit(published(["old"]), "old", at(0));
    memory.validationEnded("old", at(5));
    expect(memory.admit(published(["new"]), "new", at(10))).toEqual(at(65));
    expect(memory.admit(published(["new"]), "new", at(65))).toBeUndefined();
  });
});
