/**
 * The broker's own state, as keys and values in a compacted topic that no client can see. It is as durable and
 * as replicated as any topic, with no second mechanism. Each partition is a shard, and the node that leads it
 * keeps its state in memory: that node is the coordinator of every key that hashes to the shard.
 */
import { AUTO_REPLICAS } from "../cluster/group-state";
import type { Cluster } from "../cluster/types";
import { BrokerError, hasCode, messageOf } from "../common/errors";
import type { Logger } from "../common/logger";
import { Repeater } from "../common/repeater";
import { partitionForKey } from "../records/partitioner";
import { Shard, type ShardState, type StateRestorer } from "./internal/shard";
import type { Partition, Topic, Topics } from "./types";

export type { ShardState } from "./internal/shard";
export type { Change, ShardWriter } from "./internal/shard-writer";

const SETTINGS = {
  replicas: AUTO_REPLICAS,
  cleanupPolicy: "compact",
  maxMessageBytes: 64 * 1024 * 1024,
} as const;
/**
 * Some keys last for one message, so their tombstones would soon be most of a shard, and of its load time. Replicas
 * that are away keep them anyway. The time is for one that meets damage as it compacts, and copies again.
 */
const TOMBSTONE_MS = 5 * 60 * 1000;
/** For a reader that follows the log from outside. */
const FOLLOWED_TOMBSTONE_MS = 24 * 60 * 60 * 1000;
const DISCOVERY_PAUSE_MS = 500;

export interface TableHost {
  readonly topics: Topics;
  readonly cluster: Pick<Cluster, "isClustered">;
}

export interface TableDefinition<State extends ShardState> {
  /** Part of the stored format, as is `shardCount`. */
  readonly name: string;
  readonly shardCount: number;
  readonly restore: StateRestorer<State>;
  /** The table's user follows the log itself, so `restore` is given no entries. */
  readonly isLoadedElsewhere?: boolean;
}

export class InternalTable<State extends ShardState> {
  private known: readonly Shard<State>[] = [];
  private creating: Promise<unknown> | undefined;
  /** Notices that another node has made the topic. */
  private readonly discovery: Repeater | undefined;
  private isClosed = false;

  constructor(
    private readonly host: TableHost,
    private readonly logger: Logger,
    private readonly definition: TableDefinition<State>,
  ) {
    if (this.shards.length > 0 || !host.cluster.isClustered) return;
    const job = async (): Promise<void> => {
      if (this.shards.length > 0) void this.discovery?.stop();
    };
    this.discovery = new Repeater({ name: definition.name, pauseMs: DISCOVERY_PAUSE_MS, logger, job });
  }

  /** Empty until some node has used the table. */
  get shards(): readonly Shard<State>[] {
    if (this.known.length > 0 || this.isClosed) return this.known;
    const topic = this.host.topics.find(this.definition.name, "internal");
    if (topic) this.known = this.shardsOf(topic);
    return this.known;
  }

  /** Absent until some node has used the table. */
  findShard(key: string): Shard<State> | undefined {
    return this.shards[partitionForKey(Buffer.from(key), this.definition.shardCount)];
  }

  /** Makes the table if need be. Its `leader` is the key's coordinator. */
  async shardOf(key: string): Promise<Shard<State>> {
    return this.findShard(key) ?? this.create().then(() => this.findShard(key) ?? refuseUnborn());
  }

  /** The state of the key's shard if it is loaded here. For a hot path, with `stateOf` as its fallback. */
  loadedStateOf(key: string): State | undefined {
    return this.findShard(key)?.state;
  }

  /** Rejects as `Shard.whenLoaded` does. */
  async stateOf(key: string): Promise<State> {
    return (await this.shardOf(key)).whenLoaded();
  }

  /** The states that are loaded here. */
  states(): State[] {
    return this.shards.flatMap(({ state }) => (state ? [state] : []));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    for (const shard of this.known) shard.close();
    await this.discovery?.stop();
  }

  private get tombstoneRetentionMs(): number {
    return this.definition.isLoadedElsewhere ? FOLLOWED_TOMBSTONE_MS : TOMBSTONE_MS;
  }

  private create(): Promise<unknown> {
    const { name, shardCount: partitions } = this.definition;
    const settings = { ...SETTINGS, tombstoneRetentionMs: this.tombstoneRetentionMs };
    this.creating ??= this.host.topics
      .create({ name, namespace: "internal", partitions, settings })
      .catch((error) => {
        if (!hasCode(error, "TOPIC_EXISTS")) throw error;
      })
      .finally(() => {
        this.creating = undefined;
      });
    return this.creating;
  }

  private shardsOf(topic: Topic): Shard<State>[] {
    const { shardCount, restore, isLoadedElsewhere } = this.definition;
    const restoreFirst: StateRestorer<State> = (entries, writer) => {
      this.migrate(topic);
      return restore(entries, writer);
    };
    return Array.from(
      { length: shardCount },
      (_, index) =>
        new Shard(
          this.host.topics.partition(topic, index) as Partition,
          index === 0 ? restoreFirst : restore,
          this.logger,
          isLoadedElsewhere,
        ),
    );
  }

  /** The stored table may have another retention. No load waits for this, and the next one tries again. */
  private migrate(topic: Topic): void {
    const { tombstoneRetentionMs } = this;
    if (topic.settings.tombstoneRetentionMs === tombstoneRetentionMs) return;
    this.host.topics.change(topic, { settings: { tombstoneRetentionMs } }).catch((error) => {
      this.logger.debug({ table: topic.name, error: messageOf(error) }, "A table keeps its settings for now");
    });
  }
}

function refuseUnborn(): never {
  throw new BrokerError("LEADER_NOT_READY", "Another node is still making the broker's internal topic");
}
