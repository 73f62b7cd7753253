// Bundles the program and the library entries into dist/. `tsc` adds the type declarations.
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { writeCredits } from "./bundle/credits.js";
import { lateCommonJs } from "./bundle/late-commonjs.js";

// Only native libraries, and those whose types are part of the library entries, are installed beside the bundle.
const { dependencies, optionalDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const entries = {
  certloom: "src/cli/main.ts",
  "issuer-sdk": "src/issuer-sdk/index.ts",
  "issuer-sdk-testing": "src/issuer-sdk/testing/index.ts",
  "pkcs11-process": "src/authority/keys/pkcs11/main.ts",
  "secret-sync": "src/secret-sync/index.ts",
  trust: "src/trust/index.ts",
};

rmSync("dist/chunks", { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: entries,
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  external: Object.keys({ ...dependencies, ...optionalDependencies }),
  // Bundled CommonJS libraries load Node's own modules by `require`.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  plugins: [lateCommonJs],
  metafile: true,
  platform: "node",
  format: "esm",
  target: "node20",
  logLevel: "warning",
});
writeCredits(metafile, "dist");
