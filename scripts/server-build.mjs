import { root } from "./run.mjs";

/** esbuild's options for the command and its threads. Next builds the console and the API. */
export const SERVER_BUILD = {
  absWorkingDir: root,
  entryPoints: ["server/main.ts", "server/threads/*.thread.ts"],
  entryNames: "[name]",
  outdir: "dist",
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  target: "node20",
  sourcemap: true,
  logLevel: "warning",
};
