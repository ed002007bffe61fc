/** Runs the checks of a built checkout. Vitest and Playwright run side by side, since each leaves a core idle at times. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fail, run } from "./run.mjs";

/** With `keepsOutput` it prints only when it has ended, so that two reports do not mix. */
async function outcomeOf(script, { keepsOutput = false } = {}) {
  const stdio = keepsOutput ? "pipe" : "inherit";
  const child = spawn("npm", ["run", script], { stdio: ["ignore", stdio, stdio] });
  const output = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => output.push(chunk));
  const [code] = await once(child, "close");
  return { script, passed: code === 0, output: Buffer.concat(output) };
}

for (const script of ["lint", "typecheck"]) run("npm", ["run", script]);
const outcomes = await Promise.all([
  outcomeOf("test:vitest"),
  outcomeOf("test:console", { keepsOutput: true }),
]);
for (const { output } of outcomes) await new Promise((resolve) => process.stdout.write(output, resolve));
const failed = outcomes.filter(({ passed }) => !passed);
if (failed.length > 0) fail(`Failed: ${failed.map(({ script }) => script).join(", ")}`);
