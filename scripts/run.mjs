/** What the scripts share. They run before any package is installed, so they use only Node. */
import { spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

process.chdir(root);
Object.assign(process.env, {
  PATH: `${join(root, "node_modules/.bin")}${delimiter}${process.env.PATH}`,
  NEXT_TELEMETRY_DISABLED: "1",
  SCARF_ANALYTICS: "false",
});

export function succeeds(command, args, options = {}) {
  return spawnSync(command, args, { stdio: "inherit", ...options }).status === 0;
}

export function fail(message) {
  console.error(message);
  process.exit(1);
}

export function run(command, args, options) {
  if (!succeeds(command, args, options)) fail(`Failed: ${command} ${args.join(" ")}`);
}
