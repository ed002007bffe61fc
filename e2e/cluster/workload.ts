/** Kafka's Java client under steady load, on one topic of each engine. See `Load.java`. */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { ENGINE_NAMES } from "../../engine/storage/types";
import { javaArguments } from "../kafka/clients/java";
import type { RunningCluster } from "../support/cluster";
import type { RunningNode } from "../support/node";
import { type Entry, type History, violationsOf } from "./checker";
import { readEveryReplica } from "./replicas";

const SOURCE = fileURLToPath(new URL("Load.java", import.meta.url));
const PARTITIONS = [0, 1, 2];
const WRITES_PER_FLOW = 10;
const WAIT = { timeout: 60_000, interval: 50 };

/** Each is named after its engine. */
export const TOPICS = ENGINE_NAMES;
const NAMES = TOPICS.flatMap((topic) => PARTITIONS.map((index) => `${topic}/${index}`));

const endOf = (entries: Entry[]): number => entries.reduce((end, [offset]) => Math.max(end, offset + 1), 0);

export async function createTopics(node: RunningNode, fields = {}): Promise<void> {
  for (const name of TOPICS) {
    await node.api("POST", "/topics", { name, storage: name, partitions: PARTITIONS.length, ...fields });
  }
}

export class Workload {
  readonly histories = new Map<string, History>(
    NAMES.map((name) => [
      name,
      { acked: [], failures: [], followed: [], resets: [], copies: {}, keptFrom: 0 },
    ]),
  );
  private firstNew: number | undefined;
  private settled = false;
  private complaints = "";

  private constructor(private readonly child: ChildProcessWithoutNullStreams) {
    child.stderr.on("data", (text) => {
      this.complaints += text;
    });
    createInterface(child.stdout).on("line", (line) => this.onLine(line));
  }

  /** It ends with this process at the latest, when its input closes. */
  static async start(addresses: string[]): Promise<Workload> {
    return new Workload(spawn("java", [...(await javaArguments(SOURCE)), addresses.join(), ...NAMES]));
  }

  /** Writes from now on, and resolves once every partition has acknowledged writes made after this call. */
  async flows(): Promise<void> {
    this.firstNew = undefined;
    this.child.stdin.write("write\n");
    await this.until(
      "no acknowledgements",
      (_, { acked }) => (acked.at(-1)?.[1] ?? -1) >= (this.firstNew ?? Number.NaN) + WRITES_PER_FLOW,
    );
  }

  /** Stops writing, and resolves once every write has had its answer. */
  async settle(): Promise<void> {
    this.settled = false;
    this.child.stdin.write("settle\n");
    await this.until("unanswered writes", () => this.settled);
  }

  /** From here on, what `memory` acknowledged so far may be gone. Call it after a `settle`. */
  allowMemoryLoss(): void {
    for (const [name, history] of this.histories) {
      if (name.startsWith("memory/")) history.keptFrom = endOf(history.acked);
    }
  }

  /** Stops writing, and checks all that was written against the consumer and each running node's copy. */
  async expectIntact(cluster: RunningCluster): Promise<void> {
    await this.flows();
    await this.settle();
    await this.until("a consumer that lags", (_, { acked, followed }) => endOf(followed) >= endOf(acked));
    const replicas = await readEveryReplica(cluster, TOPICS);
    const violations = [...this.histories].flatMap(([name, history]) => {
      const copies = [...replicas].map(([nodeId, records]) => [
        `node ${nodeId}`,
        (records.get(name) ?? []).map(({ offset, value }) => [offset, Number.parseInt(value, 10)]),
      ]);
      return violationsOf({ ...history, copies: Object.fromEntries(copies) }).map(
        (text) => `${name}: ${text}`,
      );
    });
    expect(violations).toEqual([]);
  }

  stop(): void {
    this.child.kill("SIGKILL");
  }

  private async until(problem: string, holds: (name: string, history: History) => boolean): Promise<void> {
    const stuck = () =>
      [...this.histories].flatMap(([name, history]) =>
        holds(name, history) ? [] : `${name} ${history.failures[0] ?? ""}`,
      );
    await expect
      .poll(() => (this.child.exitCode === null ? stuck() : this.complaints), { ...WAIT, message: problem })
      .toEqual([]);
  }

  private onLine(line: string): void {
    if (line === "settled") this.settled = true;
    const [kind, name, ...rest] = line.split(" ");
    if (kind === "writing") this.firstNew = Number(name);
    const history = this.histories.get(name);
    if (kind === "ack") history?.acked.push([Number(rest[0]), Number(rest[1])]);
    if (kind === "read") history?.followed.push([Number(rest[0]), Number(rest[1])]);
    if (kind === "failed") history?.failures.push(rest.join(" "));
    if (kind === "reset") history?.resets.push(rest.join(" "));
  }
}
