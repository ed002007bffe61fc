import type { Logger } from "../../../common/logger";
import { requireWithinLimit } from "../../../common/node-limits";
import { Repeater } from "../../../common/repeater";
import { InternalTable } from "../../../topics/internal-table";
import type { Broker } from "../../../types";
import { TopicPatterns } from "./consumer/topic-patterns";
import type { Group } from "./group";
import type { GroupShard } from "./group-shard";
import { OffsetHolder } from "./offset-holder";
import { restoreShard } from "./restore-shard";

/** Part of the stored format. */
const TABLE = { name: "groups", shardCount: 16 } as const;
const EXPIRY_PAUSE_MS = 60_000;

/** This node's share of the consumer groups: those whose shard it leads. */
export class GroupCoordinator {
  readonly table: InternalTable<GroupShard>;
  readonly patterns: TopicPatterns;
  private readonly repeaters: Repeater[] = [];

  constructor(
    broker: Broker,
    private readonly logger: Logger,
  ) {
    this.patterns = new TopicPatterns(broker.topics);
    this.table = new InternalTable(broker, logger, {
      ...TABLE,
      restore: (entries, writer) => restoreShard(entries, writer, broker.topics, this.patterns),
    });
    broker.topics.addHolder(new OffsetHolder(this.table, broker.nodeId));
    this.repeat("offset expiry", EXPIRY_PAUSE_MS, () => this.expire(Date.now()));
  }

  /** Runs a job on the groups again and again, until `close`. */
  repeat(name: string, pauseMs: number, job: () => Promise<void>): void {
    this.repeaters.push(new Repeater({ name, pauseMs, logger: this.logger, job }));
  }

  /**
   * Runs `act` on the group, a blank one if there is none. Settles only when all that `act` changed or saw is
   * committed. Rejects with what `act` throws, or with an error for `coordinatorRefusalOf`.
   */
  async run<Result>(
    groupId: string,
    act: (group: Group, now: number) => Result | Promise<Result>,
  ): Promise<Result> {
    const shard = this.table.loadedStateOf(groupId) ?? (await this.table.stateOf(groupId));
    try {
      const result = shard.change(groupId, act);
      return result instanceof Promise ? await result : result;
    } finally {
      await shard.writer.settled();
    }
  }

  /** For a request that can make the group, once its shard is loaded. */
  requireRoomFor(groupId: string): void {
    const groups = this.table.loadedStateOf(groupId)?.groups;
    if (groups && !groups.has(groupId))
      requireWithinLimit("consumer groups", groups.size + 1, TABLE.shardCount);
  }

  async expire(wallTime: number): Promise<void> {
    for (const shard of this.table.states()) await shard.expire(wallTime);
  }

  async close(): Promise<void> {
    await Promise.all([this.table.close(), ...this.repeaters.map((repeater) => repeater.stop())]);
  }
}
