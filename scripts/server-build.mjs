import { root } from "./run.mjs";

const BUNDLE = {
  absWorkingDir: root,
  outdir: "dist",
  bundle: true,
  packages: "external",
  target: "node20",
  logLevel: "warning",
};

/** esbuild's options for the command, its threads and the process behind `startBroker`. Next builds the console. */
export const SERVER_BUILD = {
  ...BUNDLE,
  entryPoints: ["server/main.ts", "server/embedded/embedded.ts", "server/threads/*.thread.ts"],
  entryNames: "[name]",
  platform: "node",
  format: "esm",
  // What is behind `await import` loads only when it is used, and so do the packages that it needs.
  splitting: true,
  sourcemap: true,
};

/** What programs import. CommonJS serves `import` too, and Jest loads nothing else by default. Browsers' bundlers get the client as a module. */
export const LIBRARY_BUILDS = [
  {
    ...BUNDLE,
    entryPoints: { index: "server/embedded/index.ts", client: "server/client/index.ts" },
    platform: "node",
    format: "cjs",
    outExtension: { ".js": ".cjs" },
  },
  { ...BUNDLE, entryPoints: { client: "server/client/index.ts" }, platform: "neutral", format: "esm" },
];
