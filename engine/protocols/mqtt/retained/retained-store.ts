import type { Logger } from "../../../common/logger";
import { hasWildcard } from "../../../common/mqtt-filter";
import { Pacer } from "../../../common/pacer";
import { waitAtMost } from "../../../common/patience";
import { Repeater } from "../../../common/repeater";
import { type ShardCall, ShardCalls } from "../../../topics/internal/shard-calls";
import { type Change, InternalTable } from "../../../topics/internal-table";
import type { Broker } from "../../../types";
import { Outbox } from "./outbox";
import { type Page, type PageRequest, RetainedShard } from "./retained-shard";
import { decodeRetained, encodeRetained, TABLE } from "./stored";
import type { Retained, RetainedMessage } from "./types";

const PAGE_MESSAGES = 256;
const EXPIRY_PAUSE_MS = 10_000;
const STOP_PATIENCE_MS = 2_000;

/** Each shard's leader holds its messages in memory, in topic order. A wildcard asks every shard. */
export class RetainedStore implements Retained {
  readonly table: InternalTable<RetainedShard>;
  readonly calls: ShardCalls<RetainedShard>;
  readonly page: ShardCall<PageRequest, Page>;
  private readonly outboxes: readonly Outbox[];
  private readonly expiry: Repeater;

  constructor(
    private readonly broker: Broker,
    logger: Logger,
  ) {
    this.table = new InternalTable(broker, logger, { ...TABLE, restore: RetainedShard.restore });
    this.calls = new ShardCalls(broker, this.table, TABLE);
    this.page = this.calls.define("page", (shard, request) => shard.page(request));
    const store = this.calls.define("store", (shard, changes: readonly Change[]) => shard.store(changes));
    this.outboxes = Array.from(
      { length: TABLE.shardCount },
      (_, shard) => new Outbox((changes) => store(shard, changes)),
    );
    const job = async (): Promise<void> => {
      for (const shard of this.table.states()) await shard.expire(Date.now());
    };
    this.expiry = new Repeater({ name: "retained expiry", pauseMs: EXPIRY_PAUSE_MS, logger, job });
  }

  store(message: RetainedMessage): Promise<void> {
    return this.outboxOf(this.calls.shardOf(message.topic)).add(message.topic, encodeRetained(message));
  }

  remove(topic: string): Promise<void> {
    return this.outboxOf(this.calls.shardOf(topic)).add(topic, null);
  }

  async *matching(filter: string): AsyncGenerator<readonly RetainedMessage[]> {
    const pacer = new Pacer();
    const shards = hasWildcard(filter) ? this.outboxes.keys() : [this.calls.shardOf(filter)];
    if (!this.broker.cluster.knowsTopics) await this.broker.topics.catchUp();
    for (const shard of shards) {
      await this.outboxOf(shard).settled;
      for (let from = this.table.shards.length > 0 ? "" : undefined; from !== undefined; ) {
        if (pacer.due) await pacer.rest();
        const { entries, next }: Page = await this.page(shard, { filter, from, limit: PAGE_MESSAGES });
        if (entries.length > 0) yield entries.map(([topic, value]) => decodeRetained(topic, value));
        from = next;
      }
    }
  }

  async close(): Promise<void> {
    await waitAtMost(STOP_PATIENCE_MS, Promise.all(this.outboxes.map(({ settled }) => settled)));
    this.calls.close();
    await this.table.close();
    await this.expiry.stop();
  }

  private outboxOf(shard: number): Outbox {
    return this.outboxes[shard] as Outbox;
  }
}
