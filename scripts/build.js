// Bundles the program and the library entries into dist/. `tsc` adds the type declarations.
import { existsSync, rmSync } from "node:fs";
import { build } from "esbuild";

const entries = {
  certloom: "src/cli/main.ts",
  "issuer-sdk": "src/issuer-sdk/index.ts",
  "issuer-sdk-testing": "src/issuer-sdk/testing/index.ts",
  "secret-sync": "src/secret-sync/index.ts",
  trust: "src/trust/index.ts",
};

rmSync("dist/chunks", { recursive: true, force: true });

await build({
  entryPoints: Object.fromEntries(Object.entries(entries).filter(([, file]) => existsSync(file))),
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  packages: "external",
  platform: "node",
  format: "esm",
  target: "node20",
  logLevel: "warning",
});
