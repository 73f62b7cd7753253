import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { CERTLOOM } from "../harness/certloom.js";
import { run } from "../harness/index.js";

const DIST = dirname(CERTLOOM);

it("can load every part of the bundle, the rare logins too, with the exports that are asked of it", async () => {
  const chunks = readdirSync(join(DIST, "chunks")).map((name) => join(DIST, "chunks", name));
  const asked = chunks.flatMap((chunk) =>
    [
      ...readFileSync(chunk, "utf8").matchAll(
        /(?:\{ (\w+)[^{}]* \} = )?await import\("\.\/([^"]+)"\)(?:\)\.(\w+))?/g,
      ),
    ].map(([, before, file, after]) => [join(DIST, "chunks", file), before ?? after]),
  );
  const script = `for (const [file, name] of ${JSON.stringify(asked)}) {
    const loaded = await import(file);
    if (name && !loaded[name]) console.log(file, "lacks", name);
  }`;

  expect(asked.map(([, name]) => name)).toEqual(
    expect.arrayContaining(["GoogleAuth", "ManagedIdentityCredential", "KubeConfig", "HttpsProxyAgent"]),
  );
  expect(await run(process.execPath, ["--input-type=module", "--eval", script])).toBe("");
});

it("carries the licence of each library in it", () => {
  const { components } = JSON.parse(readFileSync(join(DIST, "bundled.cdx.json"), "utf8"));
  const licences = readFileSync(join(DIST, "THIRD-PARTY-LICENSES.txt"), "utf8");
  expect(components.map(({ name }) => name)).toEqual(expect.arrayContaining(["@azure/identity", "yaml"]));
  for (const { name, version } of components) expect(licences).toContain(`${name} ${version} (`);
  expect(licences).toContain("Permission is hereby granted");
});
