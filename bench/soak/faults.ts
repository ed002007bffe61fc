/** One fault at a time, each once the cluster is whole again. Under those terms even `memory` may lose nothing. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ClusterNode } from "../../e2e/support/cluster";
import type { Run } from "./run";

/** Long enough that a busy machine causes no failover of its own. */
export const SESSION_SECONDS = 10;
/** It is only ever paused, so that a leak has the whole run to show. The lowest id, which elects, is not spared. */
export const SPARED_NODE = 3;
const CALM_MS = 15_000;
/** Half of the outages end before the node's session does. */
const MAX_OUTAGE_MS = 2 * SESSION_SECONDS * 1_000;
const FAULTS = ["kills", "kills", "clean stops", "pauses"] as const;

export class Faults {
  /** Lines at the levels `error` and `fatal`, by message. */
  readonly loggedErrors = new Map<string, number>();
  private stopped: ClusterNode | undefined;

  constructor(private readonly run: Run) {}

  start(): void {
    const { run } = this;
    const random = run.random();
    run.repeat("faults", 0, async () => {
      await sleep(CALM_MS + random.below(CALM_MS));
      if (!run.isWriting) return;
      const fault = random.pick(FAULTS);
      const node = random.pick(
        run.cluster.nodes.filter(({ id }) => fault === "pauses" || id !== SPARED_NODE),
      );
      const outageMs = random.below(MAX_OUTAGE_MS);
      await this.whenWhole();
      run.log(`FAULT ${fault}: node ${node.id} for ${outageMs} ms`);
      if (fault === "pauses") {
        node.pause();
        await sleep(outageMs);
        node.resume();
      } else await this.restart(node, fault === "kills" ? "SIGKILL" : "SIGTERM", outageMs);
      await this.whenWhole();
      run.log("FAULT is over");
      run.count(fault);
    });
  }

  audit(): void {
    for (const node of this.run.cluster.nodes) {
      if (!node.running && node !== this.stopped) this.run.ledger.fail(`Node ${node.id} ended by itself`);
    }
  }

  /** Call it once for each process, when that has ended. */
  saveLog({ id, output }: ClusterNode): void {
    appendFileSync(join(this.run.folder, `node-${id}.log`), output);
    for (const [line] of output.matchAll(/^\{"level":"(?:error|fatal)".*\}$/gm)) {
      const { msg, job, error } = JSON.parse(line);
      const message = [msg, job, error].filter(Boolean).join(": ");
      this.loggedErrors.set(message, (this.loggedErrors.get(message) ?? 0) + 1);
    }
  }

  private async restart(node: ClusterNode, signal: NodeJS.Signals, outageMs: number): Promise<void> {
    this.stopped = node;
    const exit = await node.kill(signal);
    if (signal === "SIGTERM" && exit?.code !== 0)
      throw new Error(`Node ${node.id} stopped with ${exit?.code}`);
    await sleep(outageMs);
    this.saveLog(node);
    await node.restart();
    this.stopped = undefined;
  }

  private async whenWhole(): Promise<void> {
    for (const node of this.run.cluster.nodes) {
      await this.run.patiently(`waiting for node ${node.id}`, async () => {
        await node.api("GET", "/ready");
        const answer = await node.api("GET", `/cluster/nodes/${node.id}/safe-to-stop`);
        if (!answer.safe) throw new Error(JSON.stringify(answer).slice(0, 300));
      });
    }
  }
}
