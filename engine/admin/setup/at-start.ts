/** `serve --apply`. It runs at every start, so an entry that the cluster has outgrown must not stop a node. */
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_REPLICAS } from "../../cluster/group-ids";
import { stayingCount } from "../../cluster/placement";
import { BrokerError } from "../../common/errors";
import type { Metrics } from "../../metrics/metrics";
import type { AmqpModel } from "../../protocols/amqp/topology/model";
import type { Broker } from "../../types";
import { Inventories } from "../gate/inventory";
import { HealthCheck } from "../health";
import { createTopicAdmin } from "../topic-admin";
import { Applier, lossOf } from "./applier";
import type { Setup } from "./types";

const RETRY_MS = 250;
const MAX_WARNINGS = 20;
/** Trying again does not help against these. */
const FINAL = /^INVALID_ARGUMENT$|^SHUTTING_DOWN$|^STORAGE_FAILED$/;

export interface StartOutcome {
  readonly changed: number;
  readonly unchanged: number;
  /** Why entries were left as they are: they conflict with what exists, or would lose messages. */
  readonly heldBack: string[];
  readonly warnings: string[];
}

function nodesNeededBy({ topics = [], queues = [] }: Setup): number {
  let needed = 1;
  for (const { replicas, minInSyncReplicas = 1 } of [
    ...topics,
    ...queues.flatMap(({ topic }) => topic ?? []),
  ])
    needed = Math.max(needed, minInSyncReplicas, typeof replicas === "number" ? replicas : 1);
  return needed > MAX_REPLICAS ? 1 : needed;
}

/** A cluster's nodes may all do this at once, and need each other for it, so they try until it is in place. */
export async function applyAtStart(
  { broker, metrics, model }: { broker: Broker; metrics: Metrics; model: AmqpModel },
  setup: Setup,
  onWaiting: (reason: string) => void,
): Promise<StartOutcome> {
  const { cluster } = broker;
  const topicCalls = createTopicAdmin(broker, metrics, new HealthCheck(broker), new Inventories(broker));
  const applier = new Applier(broker, model, topicCalls);
  const neededNodes = nodesNeededBy(setup);
  for (let lastReason = ""; ; await sleep(RETRY_MS)) {
    const lacksNodes = stayingCount(cluster.nodes) < neededNodes;
    try {
      const { steps, conflicts, unchanged, warnings } = await applier.plan(setup, { atStart: true });
      const safe = steps.filter(({ change }) => !change.losesData);
      await applier.carryOut(safe, { interface: "environment" });
      const losses = steps.filter(({ change }) => change.losesData).map(lossOf);
      for (const { place, change } of safe)
        for (const warning of change.warnings)
          if (warnings.length < MAX_WARNINGS) warnings.push(`${place}: ${warning}`);
      return { changed: safe.length, unchanged, heldBack: [...conflicts, ...losses], warnings };
    } catch (error) {
      if (!cluster.isClustered || !(error instanceof BrokerError)) throw error;
      const awaitsNodes = lacksNodes && /the number of (nodes|replicas), which is/.test(error.message);
      const isFinal = FINAL.test(error.code) && !awaitsNodes;
      const reason = awaitsNodes ? `The file needs ${neededNodes} nodes` : error.message;
      // Another node's changes in the middle of a plan can make a sound file look wrong, once.
      if (isFinal && reason === lastReason) throw error;
      if (!isFinal && reason !== lastReason) onWaiting(reason);
      lastReason = reason;
    }
  }
}
