import { readdirSync } from "node:fs";
import { join } from "node:path";
import { keepConstants } from "./constants.mjs";
import { root } from "./run.mjs";

const BUNDLE = {
  absWorkingDir: root,
  outdir: "dist",
  bundle: true,
  packages: "external",
  target: "node20",
  logLevel: "warning",
};

const ENGINE = "server/threads/engine.thread.ts";
const OTHER_THREADS = readdirSync(join(root, "server/threads"))
  .map((name) => `server/threads/${name}`)
  .filter((path) => path.endsWith(".thread.ts") && path !== ENGINE);
const OTHER_ENTRIES = ["server/main.ts", "server/embedded/embedded.ts", ...OTHER_THREADS];

/** esbuild's options for the command, its threads and the process behind `startBroker`. Next builds the console. */
export const SERVER_BUILD = {
  ...BUNDLE,
  entryPoints: [ENGINE, ...OTHER_ENTRIES],
  entryNames: "[name]",
  platform: "node",
  format: "esm",
  // What is behind `await import` loads only when it is used, and so do the packages that it needs.
  splitting: true,
  sourcemap: true,
};

/** The same for speed. The engine shares no chunk with the rest, since V8 folds no constant that a module exports. */
export const RELEASE_BUILDS = [
  { ...SERVER_BUILD, entryPoints: [ENGINE], chunkNames: "engine-[name]-[hash]", plugins: [keepConstants] },
  { ...SERVER_BUILD, entryPoints: OTHER_ENTRIES },
];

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
