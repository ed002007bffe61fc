/** Removes what is too old or too much. A topic is looked at only when something in it is due. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import { Pacer } from "../../common/pacer";
import { forEachConcurrently } from "../../common/serial";
import { entryPagesOf } from "../../storage/log-walk";
import type { TopicRow } from "../catalog/topic-row";
import { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { expires } from "../settings";
import { dropBefore, dropEmptySpans } from "../spans";
import type { Partition, TopicSettings } from "../types";

/** Enough that the `kv` topics which expire together share their syncs. */
const TOPICS_AT_ONCE = 256;
const STALL_CHECK_MS = 500;
const RETRY_MS = 10_000;
const WAIT_FOR_LEADER_MS = 1_000;

/**
 * Where the partition would start under `settings`, and the bytes before that. By size, a batch goes only if
 * `retentionBytes` are left without it.
 */
export async function findExpired(
  partition: Partition,
  settings: TopicSettings,
  now: number,
): Promise<{ offset: number; bytes: number }> {
  const { spans, highWatermark } = partition;
  const expired = { offset: partition.startOffset, bytes: 0 };
  if (!expires(settings)) return expired;
  const cutoff = settings.retentionMs < 0 ? Number.NEGATIVE_INFINITY : now - settings.retentionMs;
  const excessBytes =
    settings.retentionBytes < 0 ? 0 : (await committedBytesOf(partition)) - settings.retentionBytes;
  const pacer = new Pacer();
  for (const { log, startOffset, endOffset } of spans) {
    if (log.sizeBytes > 0 && log.oldestAppendedAt > cutoff && expired.bytes >= excessBytes) return expired;
    for await (const entries of entryPagesOf(log, startOffset)) {
      for (const entry of entries) {
        const isExcess = expired.bytes < excessBytes && expired.bytes + entry.sizeBytes <= excessBytes;
        if (entry.endOffset > highWatermark || (entry.appendedAt > cutoff && !isExcess)) {
          // The offsets that hold nothing before it go too, or an emptied span would stay.
          if (expired.bytes > 0)
            expired.offset = Math.max(expired.offset, Math.min(entry.baseOffset, highWatermark));
          return expired;
        }
        expired.offset = entry.endOffset;
        expired.bytes += entry.sizeBytes;
      }
      if (pacer.due) await pacer.rest();
    }
    expired.offset = Math.max(expired.offset, Math.min(endOffset, highWatermark));
  }
  return expired;
}

/** A crash can still take the rest, so it must not count towards what is kept. */
async function committedBytesOf({ spans, highWatermark, endOffset, sizeBytes }: Partition): Promise<number> {
  const active = spans.at(-1);
  if (!active || highWatermark === endOffset) return sizeBytes;
  let bytes = sizeBytes;
  for await (const entries of entryPagesOf(active.log, highWatermark)) {
    for (const entry of entries) {
      if (entry.baseOffset >= endOffset) return bytes;
      bytes -= entry.sizeBytes;
    }
  }
  return bytes;
}

export class Retention {
  stopped = false;
  /** Topic ids by the epoch second at which they are due. */
  private readonly dueAt = new Map<number, number[]>();
  private readonly due = new Fifo<number>();

  constructor(private readonly host: PartitionHost) {}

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
    const ids = this.dueAt.get(second);
    if (ids) ids.push(topic.id);
    else this.dueAt.set(second, [topic.id]);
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
    const work = forEachConcurrently(this.takeDue(), TOPICS_AT_ONCE, (topic) => this.apply(topic));
    const isDone = work.then(() => true);
    while (
      !(await Promise.race([isDone, sleep(STALL_CHECK_MS, false, { ref: false })])) &&
      health.stalledWrites === 0
    );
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
    let waitsForLeader = false;
    try {
      await forEachConcurrently(partitions, Math.min(partitions.length, 16), async (partition) => {
        // A long compaction of one partition must not hold up all other retention.
        if (this.host.upkeep.isBusy(partition.id)) this.lookAt(topic, 0);
        else if (!(await this.host.upkeep.run(partition.id, () => this.trim(partition))))
          waitsForLeader = true;
      });
      if (waitsForLeader) this.lookAt(topic, now() + WAIT_FOR_LEADER_MS);
      else this.schedule(topic, oldestAppendedAt(partitions));
    } catch (error) {
      logger.error(
        { topic: topic.name, error: messageOf(error) },
        "Retention failed, and will be tried again",
      );
      this.lookAt(topic, now() + RETRY_MS);
    }
  }

  /** Only the leader removes anything. Elsewhere it returns false while something is due. */
  private async trim(partition: LocalPartition): Promise<boolean> {
    if (partition.topic.deleted) return true;
    const { offset } = await findExpired(
      partition,
      partition.topic.settings,
      this.host.storage.context.now(),
    );
    if (offset > partition.startOffset) {
      if (partition.role !== "leader") return false;
      await dropBefore(partition, offset);
      // Followers that miss it learn of it in their next session.
      this.host.groups
        .leaderOf(partition.groupId)
        ?.replicateChange(partition, { type: "dropHead", offset })
        .catch(() => {});
    }
    await dropEmptySpans(partition);
    return true;
  }

  /** Up to a thousandth of the retention late, so that busy topics are trimmed in useful steps. */
  private schedule(topic: TopicRow, oldest: number): void {
    const { settings } = topic;
    if (!expires(settings) || settings.retentionMs < 0 || oldest === Number.POSITIVE_INFINITY) return;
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
