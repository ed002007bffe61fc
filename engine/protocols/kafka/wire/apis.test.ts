import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { APIS } from "./apis";

test("the manual lists exactly the APIs and versions that are served", () => {
  const manual = readFileSync(new URL("../../../../docs/kafka.md", import.meta.url), "utf8");
  const listed = [...manual.matchAll(/^\| ([A-Z]\w+) \| (\d+)(?:–(\d+))? \|/gm)].map(
    ([, name, min, max = min]) => `${name} ${min} ${max}`,
  );
  const served = Object.entries(APIS).map(([name, api]) => `${name} ${api.minVersion} ${api.maxVersion}`);
  expect([...new Set(listed)].sort()).toEqual(served.sort());
});
