import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, it } from "vitest";

const MANUAL = ["docs", "docs/guides", "docs/reference", "docs/reference/resources", "docs/design"];
const FOLDERS = [".", ...MANUAL, "examples/external-issuer"];
const pages = FOLDERS.flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name)),
);

const proseOf = (page: string) => readFileSync(page, "utf8").replace(/^```.*?^```/gms, "");

/** The targets of a page's links into this repository. */
function linksOf(page: string): { file: string; anchor?: string; link: string }[] {
  const links = [
    ...proseOf(page)
      .replace(/`[^`\n]*`/g, "")
      .matchAll(/\]\(([^)\s]+)\)/g),
  ].map(([, link]) => link);
  return links
    .filter((link) => !URL.canParse(link))
    .map((link) => {
      const [path, anchor] = link.split("#");
      return { file: path ? resolve(dirname(page), path) : resolve(page), anchor, link };
    });
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

it.each(pages)("every link in %s leads to a file, and to a heading that it has", (page) => {
  const broken = linksOf(page).filter(
    ({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)),
  );
  expect(broken.map(({ link }) => link)).toEqual([]);
});

it("every page of the manual is in its index", () => {
  const indexes = ["README.md", "docs/README.md", "docs/reference/resources/README.md"];
  const linked = indexes.flatMap((index) => linksOf(index).map(({ file }) => file));
  expect(pages.filter((page) => page.startsWith("docs") && !linked.includes(resolve(page)))).toEqual([]);
});
