/** What the parts of a soak share. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ClusterNode, RunningCluster } from "../../e2e/support/cluster";
import { messageOf } from "../../engine/common/errors";
import { type Random, seeded } from "../../engine/testing/random";
import { Ledger, STALL_MS, type Stream } from "./ledger";

/** Large enough that the shared log fills and collects several files in half an hour. */
export const PADDING_BYTES = 2_000;
const PADDING = "-".repeat(PADDING_BYTES);
const RETRY_MS = 500;
const MAX_CATCH_UP_SECONDS = 20;

export const payloadOf = (stream: Stream, number: number): string => `${stream.name} ${number} ${PADDING}`;

/** Returns what gives the messages now due, so that slow answers make for larger rounds and not a lower rate. */
export function paced(perSecond: number): () => { length: number } {
  let lastAt = performance.now();
  return () => {
    const seconds = Math.min((performance.now() - lastAt) / 1_000, MAX_CATCH_UP_SECONDS);
    lastAt = performance.now();
    return { length: Math.max(1, Math.round(seconds * perSecond)) };
  };
}

export class Run {
  readonly ledger = new Ledger();
  /** How often each fault, switch and round of churn has happened. */
  readonly events = new Map<string, number>();
  /** Writers, churn and faults go on while it is set. Readers go on to the end. */
  isWriting = true;
  private generators = 0;
  private turn = 0;
  private readonly endings: (() => Promise<void>)[] = [];

  constructor(
    readonly cluster: RunningCluster,
    readonly folder: string,
    private readonly seed: number,
  ) {}

  /** One for each part, so that a seed gives it the same choices however the others are timed. */
  random(): Random {
    return seeded(this.seed * 100 + this.generators++);
  }

  /** Each in turn, whether it is up or not, as a client would find them. */
  nextNode(): ClusterNode {
    return this.cluster.nodes[this.turn++ % this.cluster.nodes.length] as ClusterNode;
  }

  log(text: string): void {
    appendFileSync(join(this.folder, "soak.log"), `${new Date().toISOString()} ${text}\n`);
  }

  count(event: string): void {
    this.events.set(event, (this.events.get(event) ?? 0) + 1);
  }

  /** Work whose failure is a violation. */
  background(name: string, work: Promise<unknown>): Promise<void> {
    return work.then(
      () => {},
      (error) => this.ledger.fail(`${name}: ${messageOf(error)}`),
    );
  }

  /** While the run writes, starts `step` every `periodMs`, or when the last has ended if that is later. */
  repeat(name: string, periodMs: number, step: () => Promise<unknown>): void {
    const loop = async (): Promise<void> => {
      while (this.isWriting) await Promise.all([step(), sleep(periodMs)]);
    };
    const ended = this.background(name, loop());
    this.beforeDraining(() => ended);
  }

  beforeDraining(endWrites: () => Promise<void>): void {
    this.endings.push(endWrites);
  }

  /** Resolves when every step under way has ended. */
  async stopWriting(): Promise<void> {
    this.isWriting = false;
    await Promise.all(this.endings.map((end) => end()));
  }

  /** Tries one node after another, until it counts as a stall. */
  async patiently<Value>(name: string, attempt: (node: ClusterNode) => Promise<Value>): Promise<Value> {
    const deadline = performance.now() + STALL_MS;
    for (;;) {
      const node = this.nextNode();
      try {
        return await attempt(node);
      } catch (error) {
        this.log(`${name} on node ${node.id}: ${messageOf(error)}`);
        if (performance.now() > deadline) throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  /** A REST call that is safe to repeat. `doneStatus` is what a repeat gets if the first took effect. */
  call<Body>(method: string, path: string, body?: unknown, doneStatus?: number): Promise<Body> {
    return this.patiently(`${method} ${path}`, async (node) => {
      const answer = await node.request<Body>(method, path, body);
      if (answer.status < 300 || answer.status === doneStatus) return answer.body;
      const problem = `${answer.status} ${JSON.stringify(answer.body)}`;
      if (answer.status === 500) this.ledger.fail(`${method} ${path} on node ${node.id} gave ${problem}`);
      throw new Error(problem);
    });
  }
}
