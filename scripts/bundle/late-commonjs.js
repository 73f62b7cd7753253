// Where a CommonJS library is loaded by `import()`, esbuild gives its chunk no named export.
// So each such library is loaded through a small module that names the export in use.

const USED_EXPORTS = {
  "google-auth-library": "GoogleAuth",
  "https-proxy-agent": "HttpsProxyAgent",
  "node-forge": "default",
  "socks-proxy-agent": "SocksProxyAgent",
};

/** The esbuild plugin. It fails the build for such a library that is missing above. */
export const lateCommonJs = {
  name: "late-commonjs",
  setup(build) {
    const filter = new RegExp(`^(${Object.keys(USED_EXPORTS).join("|")})$`);
    build.onResolve({ filter }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import" ? { path, namespace: "late", pluginData: resolveDir } : undefined,
    );
    build.onLoad({ filter, namespace: "late" }, ({ path, pluginData }) => ({
      contents: `export { ${USED_EXPORTS[path]} } from "${path}";`,
      resolveDir: pluginData,
    }));
    build.onEnd(({ metafile }) => ({
      errors: Object.values(metafile?.outputs ?? {})
        .filter(({ entryPoint }) => metafile.inputs[entryPoint]?.format === "cjs")
        .map(({ entryPoint }) => ({
          text: `${entryPoint} is CommonJS and loaded late: add it to USED_EXPORTS`,
        })),
    }));
  },
};
