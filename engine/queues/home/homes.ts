/**
 * Where queues live. Their states are in an internal table with a shard in each shared replica group, and a queue
 * belongs to the shard in its topic's group. So a queue and the topic made for it fail over together.
 */
import { groupSlotOf, SHARED_GROUP_COUNT } from "../../cluster/group-ids";
import { BrokerError, hasCode } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { forEachConcurrently } from "../../common/serial";
import { InternalTable } from "../../topics/internal-table";
import { rideOutFailover } from "../../topics/routing/failover";
import { LeaderMethod } from "../../topics/routing/leader-method";
import type { Partition } from "../../topics/types";
import type { QueueContext } from "../context";
import { type Definition, queueGone } from "../definitions";
import { SaveClock } from "./save-clock";
import { HomeShard } from "./shard";

const TABLE_NAME = "queue-states";
const TABLE_SLOT = groupSlotOf(TABLE_NAME);
const CALL_TIMEOUT_MS = 30_000;
const REMOVALS_AT_ONCE = 256;

const shardIndexOf = ({ slot }: Definition): number =>
  (slot - TABLE_SLOT + SHARED_GROUP_COUNT) % SHARED_GROUP_COUNT;

const notReady = (reason: string): BrokerError => new BrokerError("LEADER_NOT_READY", reason);

export type HomeCall<Request, Result> = (queue: Definition, request: Request) => Promise<Result>;

export class Homes {
  private readonly table: InternalTable<HomeShard>;
  /** Those that have been set against the definitions. */
  private readonly reviewed = new WeakSet<HomeShard>();
  /** Queues that may have to be started or removed here. */
  private readonly toReview = new Set<Definition>();
  private readonly bound = new Set<Definition>();

  constructor(private readonly context: QueueContext) {
    const clock = new SaveClock();
    this.table = new InternalTable(context, context.logger, {
      name: TABLE_NAME,
      shardCount: SHARED_GROUP_COUNT,
      restore: (entries, writer) => new HomeShard(context, entries, writer, clock),
    });
    for (const queue of context.definitions.byId.values()) this.onQueueAdded(queue);
    context.definitions.watchers.push(this);
    context.topics.onDeleted(({ id }) => {
      for (const queue of context.definitions.onTopic(id)) {
        this.toReview.add(queue);
        // If this fails, the review tries again.
        this.shardOf(queue)
          ?.remove(queue)
          .catch(() => {});
      }
    });
  }

  get shards(): HomeShard[] {
    return this.table.states();
  }

  /** Before the first queue is declared. */
  async create(): Promise<void> {
    await rideOutFailover(this.context.cluster.failoverMs, () => this.table.shardOf(""));
  }

  /** Resolves when the shards that this node leads are loaded. */
  async whenLoaded(): Promise<void> {
    await Promise.all(
      this.table.shards.map((shard) =>
        rideOutFailover(this.context.cluster.failoverMs, () => shard.whenLoaded()),
      ),
    );
  }

  /** Its leader is the queue's home. */
  partitionOf(queue: Definition): Partition {
    const { topics } = this.context;
    const table = topics.find(TABLE_NAME, "internal");
    if (!table) throw notReady("This node is catching up with the cluster's queues");
    return topics.partition(table, shardIndexOf(queue)) as Partition;
  }

  /** Absent unless the queue's home is here, and loaded. */
  shardOf(queue: Definition): HomeShard | undefined {
    return this.table.shards[shardIndexOf(queue)]?.state;
  }

  async loadedShardOf(queue: Definition): Promise<HomeShard> {
    const shard = this.shardOf(queue) ?? (await this.table.shards[shardIndexOf(queue)]?.whenLoaded());
    if (!shard) throw notReady("This node is catching up with the cluster's queues");
    return shard;
  }

  /** Work at a queue's home, asked for on any node. It may run more than once, so `handle` must bear that. */
  method<Request, Result>(
    name: string,
    handle: (shard: HomeShard, queue: Definition, request: Request) => Result | Promise<Result>,
  ): HomeCall<Request, Result> {
    const { context } = this;
    const method = new LeaderMethod(
      context,
      name,
      CALL_TIMEOUT_MS,
      async (_, [id, request]: [string, Request]) => {
        const queue = context.definitions.byId.get(id);
        // One of the two nodes is behind. If the queue is gone, the caller will soon know.
        if (!queue) throw notReady("The queue's home does not know it");
        return handle(await this.loadedShardOf(queue), queue, request);
      },
    );
    return (queue, request) =>
      rideOutFailover(this.context.cluster.failoverMs, async () => {
        if (queue.deleted) throw queueGone(queue);
        return method.call(this.partitionOf(queue), [queue.id, request]).catch(asPassing);
      });
  }

  onQueueAdded(queue: Definition): void {
    if (queue.rules.boundTo) this.bound.add(queue);
    // Later, since a kind's work may use the table that is still applying this.
    this.toReview.add(queue);
    queueMicrotask(() => {
      if (this.shardOf(queue)?.adopt(queue)) this.toReview.delete(queue);
    });
  }

  onQueueRemoved(queue: Definition): void {
    this.bound.delete(queue);
    this.toReview.delete(queue);
    this.shardOf(queue)?.forget(queue.id);
    const { topic } = queue;
    for (let index = 0; topic && index < topic.partitionCount; index++)
      this.context.topics.onHoldMoved(this.context.topics.partition(topic, index) as Partition);
  }

  /** Starts the queues whose home has come here, and removes those whose topic or process has gone. */
  async review(): Promise<void> {
    const { definitions, processes, topics, kinds } = this.context;
    if (!definitions.table.isCurrent) return;
    const pacer = new Pacer();
    const fresh = new Set(this.shards.filter((shard) => !this.reviewed.has(shard)));
    for (const shard of fresh) {
      this.reviewed.add(shard);
      for (const id of shard.committed.keys()) if (!definitions.byId.has(id)) shard.forget(id);
    }
    if (fresh.size > 0) for (const queue of definitions.byId.values()) this.toReview.add(queue);

    const orphans: Definition[] = [];
    for (const queue of [...this.toReview]) {
      const shard = this.shardOf(queue);
      // An orphan stays under review until it is gone, since its removal may fail.
      if (shard && !queue.topic) orphans.push(queue);
      else if (!shard || shard.adopt(queue) || !kinds.has(queue.kind)) this.toReview.delete(queue);
      if (pacer.due) await pacer.rest();
    }
    if (orphans.length > 0) await topics.catchUp();
    const unbound = [...this.bound].filter(({ rules }) => rules.boundTo && !processes.isAlive(rules.boundTo));
    const doomed = [...orphans.filter(({ topic }) => !topic), ...unbound];
    await forEachConcurrently(doomed, REMOVALS_AT_ONCE, async (queue) => this.shardOf(queue)?.remove(queue));
  }

  onKindRegistered(kind: string): void {
    for (const queue of this.context.definitions.byId.values())
      if (queue.kind === kind) this.toReview.add(queue);
  }

  async close(): Promise<void> {
    await Promise.all(this.shards.map((shard) => shard.saveAll()));
    await this.table.close();
  }
}

/** All that is asked of a home may be asked again. */
export function asPassing(error: unknown): never {
  const passes = hasCode(error, "NOT_LEADER") || hasCode(error, "OUTCOME_UNKNOWN");
  throw passes ? notReady(`The queue is changing its home: ${(error as Error).message}`) : error;
}
