import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import which from "which";

const FOLDER = join(import.meta.dirname, "../../../../.cache/promtool");

/**
 * Unpacked and not installed, since Debian's package would start a Prometheus server. With package lists of its
 * own it needs no root. Newer releases have promtool in a package by itself.
 */
const UNPACK = `set -e; rm -rf work; mkdir -p work/lists/partial; cd work
  apt="apt-get -qq -o Dir::State::lists=$PWD/lists -o Dir::Cache=$PWD"
  $apt update; $apt download promtool || $apt download prometheus
  dpkg-deb -x ./*.deb .; mv usr/bin/promtool ..; cd ..; rm -rf work`;

/** The one on PATH, or else the one of this system's Debian or Ubuntu release. */
export async function findPromtool(): Promise<string> {
  const path = (await which("promtool", { nothrow: true })) ?? join(FOLDER, "promtool");
  if (existsSync(path)) return path;
  await mkdir(FOLDER, { recursive: true });
  await promisify(execFile)("sh", ["-c", UNPACK], { cwd: FOLDER }).catch((cause) => {
    throw new Error("The tests need promtool on PATH, and could not get it through apt-get", { cause });
  });
  return path;
}
