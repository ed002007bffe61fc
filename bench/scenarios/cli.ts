/** The client commands, from the start of their process to its end. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { type Cell, cell, type Scenario } from "../harness/types";
import { Meter } from "../measure/meter";
import { observe, timed } from "../measure/runs";
import { ROOT_DIR } from "../paths";
import { type BraidMq, startBraidMq } from "../peers/braidmq";

const VALUE_BYTES = 100;
const EXTRA_TIME_MS = 120_000;

async function run({ httpUrl }: BraidMq, args: string[], input = ""): Promise<void> {
  const child = spawn(process.execPath, [join(ROOT_DIR, "bin/braidmq"), ...args, "--url", httpUrl], {
    stdio: ["pipe", "ignore", "inherit"],
  });
  child.stdin.end(input);
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`braidmq ${args[0]} exited with ${code}`);
}

function transfer(command: "produce" | "consume", fullCount: number): Cell {
  return cell({
    workload: `${command} ${fullCount.toLocaleString("en")}x100B`,
    subject: "braidmq",
    fixture: startBraidMq,
    extraTimeMs: EXTRA_TIME_MS,
    async run(node, { settings }) {
      const count = settings.smoke ? Math.min(fullCount, 1000) : fullCount;
      const name = `cli-${command}-${fullCount}`;
      const lines = `${"v".repeat(VALUE_BYTES)}\n`.repeat(count);
      await run(node, ["topics", "create", name]);
      if (command === "consume") await run(node, ["produce", name], lines);
      const meter = new Meter();
      return observe(node.pid, meter, async () => {
        await run(node, [command, name], command === "produce" ? lines : "");
        meter.count(count, VALUE_BYTES);
      });
    },
  });
}

const apply = cell({
  workload: "apply 10,000 new topics",
  subject: "braidmq",
  fixture: startBraidMq,
  extraTimeMs: EXTRA_TIME_MS,
  run(node, { settings }) {
    const entries = Array.from(
      { length: settings.smoke ? 10 : 10_000 },
      (_, at) => `- name: applied-${at}\n`,
    );
    return timed(() => run(node, ["apply", "-"], `topics:\n${entries.join("")}`));
  },
});

export const cli: Scenario = {
  name: "cli",
  summary: "produce, consume and apply from the command line",
  targets: [],
  cells: [
    ...[1, 1_000_000].flatMap((count) => [transfer("produce", count), transfer("consume", count)]),
    apply,
  ],
};
