/**
 * Serves with hot reload. Next reloads pages in place; a change to the engine, the API or the process
 * around them rebuilds dist/, which restarts the node.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { context } from "esbuild";
import "./run.mjs";
import { SERVER_BUILD } from "./server-build.mjs";

let node;
let runningBuild;

async function stopNode() {
  if (node?.kill("SIGTERM")) await once(node, "exit");
}

async function restartIfChanged({ errors, outputFiles }) {
  const build = outputFiles?.map(({ hash }) => hash).join();
  if (errors.length > 0 || build === runningBuild) return;
  runningBuild = build;
  await stopNode();
  // The next `npm start` must not take these files for its own.
  rmSync("dist/.sources", { force: true });
  mkdirSync("dist", { recursive: true });
  for (const { path, contents } of outputFiles) writeFileSync(path, contents);
  node = spawn(process.execPath, ["bin/braidmq", "serve", "--dev", ...process.argv.slice(2)], {
    stdio: "inherit",
  });
}

const watcher = await context({
  ...SERVER_BUILD,
  write: false,
  plugins: [{ name: "restart", setup: (build) => build.onEnd(restartIfChanged) }],
});
await watcher.watch();

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stopNode().then(() => process.exit(0)));
