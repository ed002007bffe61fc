/** A user's project, in a folder outside the checkout. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { installFromConda } from "../../bench/peers/conda";
import type { Target } from "./main-job";

const TEMPLATE = fileURLToPath(new URL("user-project", import.meta.url));
const CONDA_NODES = { 20: "nodejs=20.20.2", 24: "nodejs=24.16.0" };

export const NODE_MAJORS = [20, 24] as const;
export type NodeMajor = (typeof NODE_MAJORS)[number];

async function folderOfNode(major: NodeMajor): Promise<string> {
  return process.version.startsWith(`v${major}.`)
    ? dirname(process.execPath)
    : join(await installFromConda([CONDA_NODES[major]]), "bin");
}

/** As in a user's shell: with that Node first, and without the checkout's programs or npm's notes on the running script. */
export async function shellEnvironment(major: NodeMajor): Promise<NodeJS.ProcessEnv> {
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      !/^(BRAIDMQ_|VITEST|NODE_ENV|NODE_PATH|npm_(package|lifecycle|config_(include|local_prefix)))/.test(
        name,
      ),
  );
  const folders = `${process.env.PATH}`.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  return { ...Object.fromEntries(inherited), PATH: [await folderOfNode(major), ...folders].join(delimiter) };
}

export class Project {
  private constructor(readonly folder: string) {}

  static async create(): Promise<Project> {
    const folder = await mkdtemp(join(tmpdir(), "braidmq-user-"));
    await cp(TEMPLATE, folder, { recursive: true });
    return new Project(folder);
  }

  /** Rejects, with the output, unless it exits with 0. */
  async run(major: NodeMajor, command: string, ...args: string[]): Promise<string> {
    const options = { cwd: this.folder, env: await shellEnvironment(major) };
    const { stdout, stderr } = await promisify(execFile)(command, args, options).catch((error) => {
      throw new Error(`${error.message}${error.stdout}`);
    });
    return stdout + stderr;
  }

  async install(...specs: string[]): Promise<void> {
    await this.run(20, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...specs);
  }

  /** Runs `npx braidmq serve` while `work` lasts, and ends it as Ctrl-C does. Returns its log. */
  async serving(major: NodeMajor, work: (target: Target) => Promise<unknown>): Promise<{ msg: string }[]> {
    const ports = ["http", "kafka", "mqtt", "amqp"].map((name) => `--${name}-port=0`);
    // With --no, npx never looks for the name in the registry.
    const child = spawn("npx", ["--no", "braidmq", "serve", ...ports], {
      cwd: this.folder,
      env: await shellEnvironment(major),
      stdio: ["ignore", "pipe", "inherit"],
      detached: true,
    });
    const closed = once(child, "close");
    const log = [];
    const target = await new Promise<Target>((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        log.push(JSON.parse(line));
        if (log.at(-1).httpUrl) resolve(log.at(-1));
      });
      closed.then(() => reject(new Error("npx braidmq serve did not start")), reject);
    });
    try {
      await work(target);
    } finally {
      process.kill(-(child.pid as number), "SIGINT");
      await closed;
    }
    return log;
  }

  remove(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }
}
