import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Paths relative to `folder`, sorted. */
export const filesIn = (folder: string, pattern = /./) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => pattern.test(name) && statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .sort();

export const LOG_FILES = /^(kv|segments)\/.*\.log$/;

export const logBytes = (dataDir: string) =>
  filesIn(dataDir, LOG_FILES).reduce((sum, name) => sum + statSync(join(dataDir, name)).size, 0);

export function flipByte(path: string, position: number) {
  const bytes = readFileSync(path);
  bytes[position] ^= 0x55;
  writeFileSync(path, bytes);
}

/** Where `text` is stored among the log files. */
export function locate(dataDir: string, text: string, pattern = LOG_FILES) {
  for (const file of filesIn(dataDir, pattern)) {
    const position = readFileSync(join(dataDir, file)).indexOf(text);
    if (position >= 0) return { file, path: join(dataDir, file), position };
  }
  throw new Error(`${text} is in no log file`);
}
