import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT_DIR } from "../../bench/paths";
import { dependencies, devDependencies } from "../../package.json";
import { runMainJob } from "./main-job";
import { NODE_MAJORS, Project, shellEnvironment } from "./project";

const project = await Project.create();
let tarball: { filename: string; size: number; files: { path: string }[] };

beforeAll(async () => {
  const packed = await project.run(20, "npm", "pack", ROOT_DIR, "--ignore-scripts", "--json", "--silent");
  [tarball] = JSON.parse(packed);
  await Promise.all([
    project.install(`./${tarball.filename}`, `@types/node@${devDependencies["@types/node"]}`),
    shellEnvironment(24),
  ]);
  await project.run(20, join(ROOT_DIR, "node_modules/.bin/tsc"));
}, 600_000);
afterAll(() => project.remove());

test("the tarball holds what runs, and no sources, maps or caches", () => {
  const paths = tarball.files.map(({ path }) => path);
  expect(paths.filter((path) => /\.map$|(?<!\.d)\.tsx?$|^\.next\/(cache|dev|build)\//.test(path))).toEqual(
    [],
  );
  expect(tarball.size).toBeLessThan(6e6);
});

test("the dependencies are the packages that the code loads, also those that it loads late", () => {
  const dist = join(project.folder, "node_modules/braidmq/dist");
  const code = readdirSync(dist, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.c?[jt]s$/.test(name))
    .map((name) => readFileSync(join(dist, name), "utf8"))
    .join("\n");
  const loads =
    /(?:^(?:import|export|\}) (?:.* )?from |^import |(?<![.\w])(?:import|require|lazy)\(|\.url\)\()"((?:@[\w-]+\/)?\w[\w.:-]*)/gm;
  const loaded = Array.from(code.matchAll(loads), ([, name]) => name).filter((name) => !isBuiltin(name));
  const peersOfOthers = ["react", "react-dom", "zod-openapi"];
  // A package that only Next bundles belongs in devDependencies.
  expect(new Set([...loaded, ...peersOfOthers])).toEqual(new Set(Object.keys(dependencies)));
});

describe.each(NODE_MAJORS)("on Node %i", (major) => {
  test("npx braidmq serve does the main job, and stops cleanly", async () => {
    expect(await project.run(major, "node", "--version")).toMatch(`v${major}.`);
    const log = await project.serving(major, runMainJob);
    expect(log.filter(({ level }) => level === "error")).toEqual([]);
    expect(log.at(-1).msg).toBe("Stopped");
  });

  test("a strict TypeScript project tests with startBroker and the client, under node:test", async () => {
    const files = ["built/typed.mjs", "built/typed.cjs"];
    expect(await project.run(major, "node", "--test", "--test-reporter=tap", ...files)).toMatch("# pass 2");
  });
});
