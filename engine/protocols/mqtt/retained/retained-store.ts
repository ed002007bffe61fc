import type { Logger } from "../../../common/logger";
import { hasWildcard } from "../../../common/mqtt-filter";
import { Pacer } from "../../../common/pacer";
import { waitAtMost } from "../../../common/patience";
import { Repeater } from "../../../common/repeater";
import { keyAfter } from "../../../common/sorted-map";
import { type ShardCall, ShardCalls } from "../../../topics/internal/shard-calls";
import { type Change, InternalTable } from "../../../topics/internal-table";
import type { Broker } from "../../../types";
import { liveNodesOf } from "../relay/context";
import { News } from "./news";
import { Outbox } from "./outbox";
import { type Page, type PageRequest, RetainedShard } from "./retained-shard";
import { decodeRetained, encodeRetained, TABLE } from "./stored";
import type { Retained, RetainedMessage } from "./types";

const PAGE_MESSAGES = 256;
const EXPIRY_PAUSE_MS = 10_000;
const STOP_PATIENCE_MS = 2_000;
const SETTLE_METHOD = `${TABLE.name}.settle`;

/** Each shard's leader holds its messages in memory, in topic order. A wildcard asks every shard. */
export class RetainedStore implements Retained {
  readonly table: InternalTable<RetainedShard>;
  readonly calls: ShardCalls<RetainedShard>;
  readonly page: ShardCall<PageRequest, Page>;
  private readonly outboxes: readonly Outbox[];
  private readonly news = Array.from({ length: TABLE.shardCount }, () => new News());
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
    broker.cluster.serve(SETTLE_METHOD, async () => {
      await this.whenSettled();
      return this.table.shards.length > 0;
    });
    const job = async (): Promise<void> => {
      for (const shard of this.table.states()) await shard.expire(Date.now());
    };
    this.expiry = new Repeater({ name: "retained expiry", pauseMs: EXPIRY_PAUSE_MS, logger, job });
  }

  store(message: RetainedMessage): Promise<void> {
    return this.add(message.topic, encodeRetained(message));
  }

  remove(topic: string): Promise<void> {
    return this.add(topic, null);
  }

  async whenOthersStored(): Promise<void> {
    const { cluster, topics } = this.broker;
    const [, ...others] = liveNodesOf(this.broker);
    const knowTable = await Promise.all(
      others.map((nodeId) =>
        cluster.call<boolean>(nodeId, SETTLE_METHOD, undefined, cluster.failoverMs).catch(() => false),
      ),
    );
    if (this.table.shards.length === 0 && knowTable.includes(true)) await topics.catchUp();
  }

  async *matching(filter: string, after?: string): AsyncGenerator<readonly RetainedMessage[]> {
    const pacer = new Pacer();
    const shards = hasWildcard(filter) ? this.outboxes.keys() : [this.calls.shardOf(filter)];
    const firstShard = after === undefined ? 0 : this.calls.shardOf(after);
    if (!this.broker.cluster.knowsTopics) await this.broker.topics.catchUp();
    for (const shard of shards) {
      if (shard < firstShard) continue;
      const first = after !== undefined && shard === firstShard ? keyAfter(after) : "";
      for (let from: string | undefined = first; from !== undefined; ) {
        if (pacer.due) await pacer.rest();
        const { entries, next }: Page = await this.freshPage(shard, { filter, from, limit: PAGE_MESSAGES });
        if (entries.length > 0) yield entries.map(([topic, value]) => decodeRetained(topic, value));
        from = next;
      }
    }
  }

  async close(): Promise<void> {
    await waitAtMost(STOP_PATIENCE_MS, this.whenSettled());
    this.calls.close();
    await this.table.close();
    await this.expiry.stop();
  }

  private whenSettled(): Promise<unknown> {
    return Promise.all(this.outboxes.map(({ settled }) => settled));
  }

  private add(topic: string, value: Buffer | null): Promise<void> {
    const shard = this.calls.shardOf(topic);
    this.news[shard]?.add(topic, value);
    return this.outboxOf(shard).add(topic, value);
  }

  /** A message that came during the read is in its subscribers' queues by now, and the one before must not follow it. */
  private async freshPage(shard: number, request: PageRequest): Promise<Page> {
    const newsSince = (this.news[shard] as News).follow();
    await this.outboxOf(shard).settled;
    if (this.table.shards.length === 0) return { entries: [], next: undefined };
    const { entries, next } = await this.page(shard, request);
    const newer = newsSince();
    const fresh: Page["entries"] = [];
    for (const [topic, read] of entries) {
      const value = newer.has(topic) ? newer.get(topic) : read;
      if (value) fresh.push([topic, value]);
    }
    return { entries: fresh, next };
  }

  private outboxOf(shard: number): Outbox {
    return this.outboxes[shard] as Outbox;
  }
}
