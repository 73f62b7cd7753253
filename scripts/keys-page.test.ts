import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { refusedKeys } from "../src/ingress/keys/refused-keys.js";
import { topics } from "../src/ingress/keys/topics.js";
import { keysPage } from "./keys-page.js";

const keys = topics.flatMap((topic) => topic.keys);

describe("the page of ingress keys", () => {
  it("is as `npm run reference` writes it", () => {
    expect(readFileSync(new URL("../docs/reference/ingress-keys.md", import.meta.url), "utf8")).toBe(
      keysPage(),
    );
  });

  it("has each key once, with a default that the key can read", () => {
    const names = [...keys.map(({ name }) => name), ...refusedKeys.keys()];
    expect(names).toEqual([...new Set(names)]);
    expect(
      keys.filter((key) => key.default !== undefined && key.type.parse(key.default) === undefined),
    ).toEqual([]);
  });
});
