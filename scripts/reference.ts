import { mkdirSync, writeFileSync } from "node:fs";
import { definedKinds } from "../src/api/definitions.js";
import { carriedFlagsPage } from "./carried-flags-page.js";
import { CHART_DEFINITIONS, chartDefinitions } from "./chart-definitions.js";
import { keysPage } from "./keys-page.js";
import { nginxPage } from "./nginx-page.js";
import { referencePages } from "./reference-pages.js";

const folder = new URL("../docs/reference/resources/", import.meta.url);
mkdirSync(folder, { recursive: true });

for (const [file, text] of referencePages(definedKinds.map((kind) => kind.crd()))) {
  writeFileSync(new URL(file, folder), text);
}

writeFileSync(CHART_DEFINITIONS, chartDefinitions());
writeFileSync(new URL("../docs/reference/ingress-keys.md", import.meta.url), keysPage());
writeFileSync(new URL("../docs/reference/ingress-nginx-annotations.md", import.meta.url), nginxPage());
writeFileSync(new URL("../docs/reference/carried-flags.md", import.meta.url), carriedFlagsPage());
