import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { ANNOTATIONS, nginxTopics } from "../src/ingress/nginx/topics.js";
import { UNSUPPORTED_ANNOTATIONS } from "../src/ingress/nginx/unsupported.js";
import { nginxPage } from "./nginx-page.js";

describe("the page of ingress-nginx's annotations", () => {
  it("is as `npm run reference` writes it", () => {
    expect(
      readFileSync(new URL("../docs/reference/ingress-nginx-annotations.md", import.meta.url), "utf8"),
    ).toBe(nginxPage());
  });

  it("has each of the 136 once, with a default that it can read", () => {
    const names = [...ANNOTATIONS.keys(), ...UNSUPPORTED_ANNOTATIONS.flatMap((entry) => entry.names)];
    expect([names.length, new Set(names).size]).toEqual([136, 136]);
    const all = nginxTopics.flatMap(({ annotations }) => annotations);
    expect(
      all.filter((each) => each.default !== undefined && each.type.parse(each.default) === undefined),
    ).toEqual([]);
  });
});
