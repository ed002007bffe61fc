/** What can be asked of a queue's home, apart from consuming. */
import { randomUUID } from "node:crypto";
import { BrokerError, hasCode } from "../../common/errors";
import { addToGroup } from "../../common/groups";
import type { Hold } from "../../topics/types";
import type { QueueContext } from "../context";
import type { Definition } from "../definitions";
import type { Load } from "../state/admissions";
import { lookAt } from "../state/look-at";
import { type Peeked, peekAt } from "../state/peek";
import { decodeState, holdIn, type StoredPartition, storedPartitionOf } from "../state/stored-state";
import type { Look, QueueStatus, Sighting } from "../types";
import type { HomeCall, Homes } from "./homes";
import type { HomeShard } from "./shard";

const STATUSES_TIMEOUT_MS = 1_000;

interface Conditions {
  readonly ifUnused?: boolean;
  readonly ifEmpty?: boolean;
}

export class HomeOperations {
  readonly status: HomeCall<boolean, QueueStatus>;
  /** Takes a ticket, which a node of an earlier release does not send. */
  readonly purge: HomeCall<string | undefined, number>;
  readonly peek: HomeCall<number, Peeked[]>;
  readonly lookAt: HomeCall<Look, Sighting | undefined>;
  /** Of the partition with this index. */
  readonly hold: HomeCall<number, Omit<Hold, "holder"> & Pick<StoredPartition, "epoch">>;
  readonly admit: HomeCall<{ ticket: string; batches: Load[] }, boolean[]>;
  readonly release: HomeCall<string, void>;
  private readonly remove: HomeCall<Conditions, number>;

  constructor(
    private readonly context: QueueContext,
    private readonly homes: Homes,
  ) {
    this.status = homes.method("queue.status", async (shard, definition, touches: boolean) => {
      const queue = shard.queueOf(definition);
      if (touches) queue.touch();
      const status = await queue.freshStatus();
      await queue.whenStored();
      return status;
    });
    this.purge = homes.method("queue.purge", (shard, queue, ticket: string | undefined) =>
      shard.queueOf(queue).purge(ticket ?? randomUUID()),
    );
    this.peek = homes.method("queue.peek", async (shard, definition, limit: number) => {
      const queue = shard.queueOf(definition);
      await queue.freshStatus();
      return peekAt(queue.backlog, limit);
    });
    this.lookAt = homes.method("queue.look", async (shard, definition, look: Look) => {
      const queue = shard.queueOf(definition);
      await queue.freshStatus();
      return lookAt(definition, queue.backlog, look);
    });
    this.hold = homes.method("queue.hold", ({ committed }, queue, index: number) => {
      const state = decodeState(committed.get(queue.id));
      return { ...holdIn(state, queue, index), epoch: storedPartitionOf(state, queue, index).epoch };
    });
    this.admit = homes.method("queue.admit", async (shard, definition, { ticket, batches }) => {
      const queue = shard.queueOf(definition);
      await queue.backlog.catchUp();
      return queue.admit(ticket, batches);
    });
    this.release = homes.method("queue.release", (shard, queue, ticket: string) =>
      shard.queueOf(queue).admissions.release(ticket),
    );
    this.remove = homes.method("queue.delete", deleteIf);
    context.cluster.serve("queue.statuses", (ids: string[]) => this.statusesHere(ids));
  }

  async delete(queue: Definition, conditions: Conditions): Promise<number> {
    try {
      return await this.remove(queue, conditions);
    } catch (error) {
      if (hasCode(error, "QUEUE_NOT_FOUND")) return 0;
      throw error;
    }
  }

  async statuses(queues: readonly Definition[]): Promise<Map<string, QueueStatus>> {
    const idsByNode = new Map<number, string[]>();
    for (const queue of queues) {
      const { leader } = this.homes.partitionOf(queue).replicaState;
      addToGroup(idsByNode, leader, queue.id);
    }
    const answers = await Promise.all(
      [...idsByNode].map(([nodeId, ids]) =>
        this.context.cluster
          .call<[string, QueueStatus][]>(nodeId, "queue.statuses", ids, STATUSES_TIMEOUT_MS)
          .catch(() => []),
      ),
    );
    return new Map(answers.flat());
  }

  statusesHere(ids: readonly string[]): [string, QueueStatus][] {
    const statuses: [string, QueueStatus][] = [];
    for (const id of ids) {
      const definition = this.context.definitions.byId.get(id);
      try {
        const queue = definition && this.homes.shardOf(definition)?.queueOf(definition);
        queue?.backlog.refresh();
        if (queue) statuses.push([id, queue.status()]);
      } catch (error) {
        if (!(error instanceof BrokerError)) throw error;
      }
    }
    return statuses;
  }
}

async function deleteIf(shard: HomeShard, definition: Definition, only: Conditions): Promise<number> {
  const name = JSON.stringify(definition.name);
  let ready = 0;
  if (shard.serves(definition)) {
    const status = await shard.queueOf(definition).freshStatus();
    if (only.ifUnused && status.consumers.length > 0)
      throw new BrokerError("QUEUE_IN_USE", `The queue ${name} has consumers`);
    if (only.ifEmpty && status.ready > 0)
      throw new BrokerError("QUEUE_NOT_EMPTY", `The queue ${name} is not empty`);
    ready = status.ready;
  }
  await shard.remove(definition);
  return ready;
}
