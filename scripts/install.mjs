/** Installs the packages, unless node_modules already matches the lock file. */
import { existsSync, readFileSync } from "node:fs";
import { run } from "./run.mjs";

function packagesIn(lockFile) {
  return existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, "utf8")).packages : {};
}

const installed = packagesIn("node_modules/.package-lock.json");
const current = Object.entries(packagesIn("package-lock.json")).every(
  ([path, wanted]) => path === "" || wanted.optional || installed[path]?.version === wanted.version,
);

if (!current) run("npm", ["install", "--no-save", "--no-audit", "--no-fund"]);
