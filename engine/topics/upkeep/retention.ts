/** Removes what is too old, too much or settled, and not held. A topic is looked at only when something in it is due. */
import { logLevelOf, messageOf } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import { addToGroup } from "../../common/groups";
import { within } from "../../common/patience";
import { forEachConcurrently } from "../../common/serial";
import type { TopicRow } from "../catalog/topic-row";
import { type Holders, heldFrom } from "../holds/holders";
import { MIN_SPARE_BYTES, type SpareRelease } from "../holds/spare-release";
import { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { expires } from "../settings";
import { dropBefore, dropEmptySpans } from "../spans";
import type { Partition } from "../types";
import { findExpired } from "./expiry";

/** Enough that the `kv` topics which expire together share their syncs. */
const TOPICS_AT_ONCE = 1_024;
const STALL_CHECK_MS = 500;
const RETRY_MS = 10_000;
const WAIT_FOR_LEADER_MS = 1_000;
/** News of a hold that has moved can be lost, as in a failover, so what is held is looked at this often anyway. */
const HELD_RETRY_MS = 60_000;

export class Retention {
  stopped = false;
  /** Topic ids by the epoch second at which they are due. */
  private readonly dueAt = new Map<number, number[]>();
  private readonly due = new Fifo<number>();

  constructor(
    private readonly host: PartitionHost,
    private readonly holders: Holders,
    private readonly spares: SpareRelease,
    private readonly onLooked: (topic: TopicRow) => void,
  ) {}

  onCommitted(topic: TopicRow): void {
    const { settings } = topic;
    if (!expires(settings)) return;
    if (settings.retentionBytes >= 0) this.lookAt(topic, 0);
    else if (topic.retentionDueAt === 0) this.schedule(topic, this.host.storage.context.now());
  }

  /** `time` is in epoch milliseconds; 0 is the next run. An earlier appointment stands. */
  lookAt(topic: TopicRow, time: number): void {
    const second = Math.max(1, Math.ceil(time / 1000));
    if (topic.retentionDueAt !== 0 && topic.retentionDueAt <= second) return;
    topic.retentionDueAt = second;
    addToGroup(this.dueAt, second, topic.id);
  }

  /** Reads nothing from the disk. */
  scheduleAtStart(topic: TopicRow): void {
    const partitions = LocalPartition.allOf(this.host, topic);
    const hasClosedSpan = partitions.some(({ storedSpans }) => storedSpans.length > 1);
    if (topic.settings.retentionBytes >= 0 || hasClosedSpan) this.lookAt(topic, 0);
    else this.schedule(topic, oldestAppendedAt(partitions));
  }

  /** On a full disk it leaves behind the topics that wait to write, and its next run goes on with the others. */
  async run(): Promise<void> {
    const { now, health } = this.host.storage.context;
    for (const [second, ids] of this.dueAt) {
      if (second * 1000 > now()) continue;
      this.dueAt.delete(second);
      for (const id of ids) this.due.push(id);
    }
    const concurrency = Math.min(this.due.length, TOPICS_AT_ONCE);
    const work = forEachConcurrently(this.takeDue(), concurrency, (topic) => this.apply(topic));
    while (!(await within(STALL_CHECK_MS, work)) && health.stalledWrites === 0);
  }

  private *takeDue(): Generator<TopicRow> {
    const { storage, catalog } = this.host;
    for (let id = this.due.shift(); id !== undefined && !this.stopped; id = this.due.shift()) {
      const topic = catalog.state.topics.get(id);
      if (!topic?.retentionDueAt || topic.retentionDueAt * 1000 > storage.context.now()) continue;
      topic.retentionDueAt = 0;
      yield topic;
    }
  }

  private async apply(topic: TopicRow): Promise<void> {
    const { now, logger } = this.host.storage.context;
    const partitions = LocalPartition.allOf(this.host, topic);
    let retryMs = Number.POSITIVE_INFINITY;
    try {
      await forEachConcurrently(partitions, Math.min(partitions.length, 16), async (partition) => {
        // A long compaction of one partition must not hold up all other retention.
        if (this.host.upkeep.isBusy(partition.id)) this.lookAt(topic, 0);
        else {
          const waitMs = await this.host.upkeep.run(partition.id, () => this.trim(partition));
          retryMs = Math.min(retryMs, waitMs ?? retryMs);
        }
      });
      if (Number.isFinite(retryMs)) this.lookAt(topic, now() + retryMs);
      else this.schedule(topic, oldestAppendedAt(partitions));
      this.onLooked(topic);
    } catch (error) {
      logger[logLevelOf(error)](
        { topic: topic.name, error: messageOf(error) },
        "Retention failed, and will be tried again",
      );
      this.lookAt(topic, now() + RETRY_MS);
    }
  }

  /** Only the leader moves a partition's start. Resolves with when to look again, if something due is left. */
  private async trim(partition: LocalPartition): Promise<number | undefined> {
    const { topic } = partition;
    if (topic.deleted) return undefined;
    const retryMs = await (topic.origin === "queue"
      ? this.dropSettled(partition)
      : this.dropExpired(partition));
    await dropEmptySpans(partition);
    return retryMs;
  }

  private async dropExpired(partition: LocalPartition): Promise<number | undefined> {
    const { topic } = partition;
    const find = async (limits: { heldFrom?: number; enoughBytes?: number }): Promise<number> =>
      (await findExpired(partition, topic.settings, this.host.storage.context.now(), limits)).offset;
    const isDue = async (): Promise<boolean> => (await find({ enoughBytes: 1 })) > partition.startOffset;
    const mayHold = this.holders.mayHold(topic);
    if (partition.role !== "leader") {
      const retryMs = mayHold ? RETRY_MS : WAIT_FOR_LEADER_MS;
      return (await isDue()) ? retryMs : undefined;
    }
    // Holders may have to ask other nodes, so they are left alone until something is due.
    if (mayHold && !(await isDue())) return undefined;
    const holds = await this.holders.holdsOf(partition).catch(() => undefined);
    if (!holds || !(await this.dropHead(partition, await find({ heldFrom: heldFrom(topic, holds) }))))
      return WAIT_FOR_LEADER_MS;
    return holds.length > 0 && (await isDue()) ? RETRY_MS : undefined;
  }

  private async dropSettled(partition: LocalPartition): Promise<number | undefined> {
    const { topic, role, sizeBytes } = partition;
    // A follower is told where to start, and asks only for the sake of a release.
    if (sizeBytes < (role === "other" ? MIN_SPARE_BYTES : 1)) return undefined;
    const holds = await this.holders.holdsOf(partition).catch(() => undefined);
    if (!holds || !partition.knowsCommitted) return role === "other" ? RETRY_MS : WAIT_FOR_LEADER_MS;
    if (topic.origin !== "queue") return undefined;
    const offset = Math.min(heldFrom(topic, holds), partition.highWatermark);
    if (role !== "other" && !(await this.dropHead(partition, offset))) return WAIT_FOR_LEADER_MS;
    return this.spares.consider(partition, holds) ? undefined : 0;
  }

  /** Returns false if this node does not lead. */
  private async dropHead(partition: LocalPartition, offset: number): Promise<boolean> {
    if (offset <= partition.startOffset || partition.isDeleted) return true;
    if (partition.role !== "leader") return false;
    await dropBefore(partition, offset);
    // Followers that miss it learn of it in their next session.
    this.host.groups
      .leaderOf(partition.groupId)
      ?.replicateChange(partition, { type: "dropHead", offset })
      .catch(() => {});
    return true;
  }

  /** Up to a thousandth of the retention late, so that busy topics are trimmed in useful steps. */
  private schedule(topic: TopicRow, oldest: number): void {
    const { settings } = topic;
    if (oldest === Number.POSITIVE_INFINITY) return;
    if (topic.origin === "queue") this.lookAt(topic, this.host.storage.context.now() + HELD_RETRY_MS);
    if (!expires(settings) || settings.retentionMs < 0) return;
    const stepMs = 1000 * 2 ** Math.floor(Math.log2(Math.max(1, settings.retentionMs / 1_000_000)));
    this.lookAt(topic, Math.ceil((oldest + settings.retentionMs) / stepMs) * stepMs);
  }
}

function oldestAppendedAt(partitions: readonly Partition[]): number {
  let oldest = Number.POSITIVE_INFINITY;
  for (const { spans } of partitions) {
    for (const { log } of spans) oldest = Math.min(oldest, log.oldestAppendedAt);
  }
  return oldest;
}
