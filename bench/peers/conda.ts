/** Installs programs from conda-forge under `.cache/`. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import which from "which";
import { CACHE_DIR } from "../paths";

const INSTALL_TIMEOUT_MS = 600_000;

/** An installation cannot be moved, so it is made in place under a lock, and marked once it is whole. */
const INSTALL = `prefix=$1; shift; [ -e "$prefix.whole" ] || {
  rm -rf "$prefix" && micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" && touch "$prefix.whole"
}`;

/** Takes `name=version` specs and returns the folder that has their `bin`. */
export async function installFromConda(specs: readonly string[]): Promise<string> {
  const prefix = join(CACHE_DIR, "conda", specs.join("-").replaceAll("=", "-"));
  if (existsSync(`${prefix}.whole`)) return prefix;
  if (!(await which("micromamba", { nothrow: true }))) {
    throw new Error(
      `Installing ${specs[0]} needs micromamba on PATH. See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html`,
    );
  }
  console.error(`Installing ${specs[0]} from conda-forge`);
  await mkdir(dirname(prefix), { recursive: true });
  await promisify(execFile)("flock", [dirname(prefix), "sh", "-c", INSTALL, "sh", prefix, ...specs], {
    timeout: INSTALL_TIMEOUT_MS,
  });
  return prefix;
}
