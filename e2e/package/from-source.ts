/** `npm run test:install`: the ways to install that build from source, which take minutes. They use the last commit. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT_DIR } from "../../bench/paths";
import { INSTRUCTIONS, readFromRoot } from "../deploy/image";
import { runMainJob } from "./main-job";
import { NODE_MAJORS, Project, shellEnvironment } from "./project";

test("from a git URL, it serves and works under Jest", async (context) => {
  const project = await Project.create();
  context.after(() => project.remove());
  await project.install(`git+file://${ROOT_DIR}`, "jest@30.2.0");
  for (const major of NODE_MAJORS) {
    await project.serving(major, runMainJob);
    const jest = ["jest", "--testRegex=jest\\.cjs$", "--detectOpenHandles"];
    assert.doesNotMatch(await project.run(major, "npx", "--no", "--", ...jest), /open handle/);
  }
});

test("what the Dockerfile's first stage builds does the main job", async (context) => {
  const project = await Project.create();
  context.after(() => project.remove());
  const env = await shellEnvironment(24);
  const buildContext = join(project.folder, "context");
  const shell = (script: string, cwd: string): void => {
    mkdirSync(cwd, { recursive: true });
    execFileSync("sh", ["-c", script], { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
  };
  const admitted = readFromRoot(".dockerignore")
    .match(/(?<=^!).*/gm)
    .join(" ");
  shell(`git -C '${ROOT_DIR}' archive HEAD ${admitted} | tar -x`, buildContext);

  let workDir = "";
  const nextStage = INSTRUCTIONS.findLastIndex(({ name }) => name === "FROM");
  for (const { name, text } of INSTRUCTIONS.slice(1, nextStage)) {
    const local = text.replace(/(?<=^| )\//g, `${project.folder}/`);
    if (name === "WORKDIR") workDir = local;
    else if (name === "RUN") shell(local, workDir);
    else if (name === "COPY")
      shell(`cd ${buildContext} && cp -r ${local.replace(/\S+$/, `${workDir}/$&`)}`, workDir);
    else assert.fail(`This test cannot run ${name}`);
  }
  shell(`ln -s ${workDir}/bin/braidmq braidmq`, join(project.folder, "node_modules/.bin"));
  await project.serving(24, runMainJob);
});
