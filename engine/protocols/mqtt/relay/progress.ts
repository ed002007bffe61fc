/** Waiting, on any node, for a relay to pass on what has been committed. */
import { setTimeout as sleep } from "node:timers/promises";
import { waitAtMost } from "../../../common/patience";
import type { QueueDefinition } from "../../../queues/types";
import type { Partition } from "../../../topics/types";
import type { Backlogs } from "./backlogs";
import { liveNodesOf, type RelayContext } from "./context";
import type { Stations } from "./stations";

const METHOD = "mqtt.relay.passed";
const PATIENCE_MS = 1_500;
const MAX_PAUSE_MS = 32;

type Request = readonly [relayId: string, partition: number, endOffset: number];

export class Progress {
  constructor(
    private readonly context: RelayContext,
    private readonly backlogs: Backlogs,
    private readonly stations: Stations,
  ) {
    context.cluster.serve(METHOD, (request: Request) => this.waitHere(request));
  }

  /** Gives up after a moment, and never rejects. */
  async whenPassed(relay: QueueDefinition, partition: Partition): Promise<void> {
    const { context } = this;
    const passed = this.backlogs.ends.call(partition, undefined).then((endOffset) => {
      const request: Request = [relay.id, partition.index, endOffset];
      return Promise.allSettled(
        liveNodesOf(context).map((nodeId) => context.cluster.call(nodeId, METHOD, request)),
      );
    });
    await waitAtMost(PATIENCE_MS, Promise.allSettled([passed]));
  }

  private async waitHere([relayId, partition, endOffset]: Request): Promise<void> {
    const relay = this.context.queues.findById(relayId);
    const deadline = performance.now() + PATIENCE_MS;
    for (
      let pauseMs = 1;
      relay && performance.now() < deadline;
      pauseMs = Math.min(MAX_PAUSE_MS, 2 * pauseMs)
    ) {
      if (this.stations.find(relay)?.hasPassed(partition, endOffset) !== false) return;
      await sleep(pauseMs);
    }
  }
}
