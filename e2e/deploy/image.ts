/** Reads the Dockerfile. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT_DIR } from "../../bench/paths";

export const readFromRoot = (path: string): string => readFileSync(join(ROOT_DIR, path), "utf8");

export const INSTRUCTIONS = Array.from(
  readFromRoot("Dockerfile").matchAll(/^([A-Z]+) (.*)$/gm),
  ([, name, text]) => ({ name, text }),
);

const last = (wanted: string): string => INSTRUCTIONS.findLast(({ name }) => name === wanted).text;

export const IMAGE = {
  command: [...JSON.parse(last("ENTRYPOINT")), ...JSON.parse(last("CMD"))] as string[],
  healthCheck: JSON.parse(last("HEALTHCHECK").replace(/^.* CMD /, "")) as string[],
  env: Object.fromEntries(
    last("ENV")
      .split(" ")
      .map((pair) => pair.split("=")),
  ) as Record<string, string>,
  user: last("USER"),
  volume: last("VOLUME"),
};
