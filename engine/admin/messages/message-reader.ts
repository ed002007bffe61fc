import { BrokerError } from "../../common/errors";
import { sumOf } from "../../common/lists";
import { Pacer } from "../../common/pacer";
import { type OffsetRange, overlap } from "../../storage/key-index/offset-range";
import type { EngineName } from "../../storage/types";
import { countBetween, NO_GAPS } from "../../topics/gaps";
import { labelOf } from "../../topics/partition-reads";
import { rideOutFailover } from "../../topics/routing/failover";
import type { Partition, Topic } from "../../topics/types";
import type { Broker } from "../../types";
import type { MessagePage, MessageQuery, MessageRef, MessageView, TailPage, TailRequest } from "../types";
import { type Committed, CommittedRanges } from "./committed-ranges";
import { type CursorKind, decodeCursor, encodeCursor, type PartitionRanges } from "./cursor";
import { PausedScans } from "./paused-scans";
import { RecordFilter } from "./record-filter";
import { noSuchMessage, requirePartition, requireTopic } from "./require";
import { createRunSource, type RunSource } from "./run-reader";
import { SharedCursors } from "./shared-cursors";
import { type ScanLimits, type ScannedPage, TopicScan } from "./topic-scan";

const MIB = 1024 * 1024;
const SCAN_LIMITS: ScanLimits = { scanBytes: 256 * MIB, pageBytes: 8 * MIB, lookaheadBytes: 32 * MIB };

export type ReadObserver = (topic: Topic, engine: EngineName, messages: number, bytes: number) => void;

/** Serves pages of a topic's committed messages. The leaders give batches, and this node decodes and merges them. */
export class MessageReader {
  private readonly paused = new PausedScans();
  /** What each scan began with, for the gaps that its counts leave out. */
  private readonly extents = new WeakMap<TopicScan, ReadonlyMap<number, Committed>>();
  private readonly cursors: SharedCursors;
  private readonly committed: CommittedRanges;
  private readonly source: RunSource;

  constructor(
    private readonly broker: Broker,
    private readonly onRead: ReadObserver,
    private readonly limits = SCAN_LIMITS,
  ) {
    this.cursors = new SharedCursors(broker);
    this.committed = new CommittedRanges(broker);
    this.source = createRunSource(broker);
  }

  async read(query: MessageQuery): Promise<MessagePage> {
    const topic = requireTopic(this.broker.topics, query.name);
    const order = query.order ?? "oldest";
    const paused = this.paused.take(requestKey(topic, query));
    const scan = paused ?? (await this.startRead(topic, query));
    const before = scan.partitions.map(({ remaining }) => remaining);
    if (paused) {
      const unfinished = scan.partitions.filter(({ done }) => !done).map(({ partition }) => partition);
      scan.followRetention(
        await rideOutFailover(this.broker.cluster.failoverMs, () => this.committed.of(topic, unfinished)),
      );
    }
    const page = await scan.nextPage(query.limit);

    const scanned: MessagePage["scanned"] = [];
    let scannedOffsets = 0;
    const left: PartitionRanges = new Map();
    scan.partitions.forEach(({ partition: { index }, remaining }, at) => {
      const { start, end } = before[at] as OffsetRange;
      const isDone = remaining.start >= remaining.end;
      const startOffset = order === "newest" && !isDone ? remaining.end : start;
      const endOffset = order === "oldest" && !isDone ? remaining.start : end;
      if (startOffset < endOffset) scanned.push({ partition: index, startOffset, endOffset });
      scannedOffsets += this.countIn(scan, index, { start: startOffset, end: endOffset });
      if (!isDone) left.set(index, remaining);
    });
    const nextCursor = left.size > 0 ? await this.cursors.shorten(encodeCursor(order, topic, left)) : null;
    if (nextCursor) this.paused.put(requestKey(topic, { ...query, cursor: nextCursor }), scan);
    const items = this.deliver(topic, page);
    return {
      items,
      nextCursor,
      scanned,
      scannedOffsets,
      remainingOffsets: this.countRemaining(scan),
      unreadable: page.unreadable,
    };
  }

  /** The one at exactly this offset. */
  async get(request: MessageRef & { maxValueBytes?: number }): Promise<MessageView> {
    const { items, unreadable } = await this.read({ ...request, toOffset: request.offset, limit: 1 });
    if (unreadable[0])
      throw new BrokerError("CORRUPT_BATCH", `Its batch cannot be decoded: ${unreadable[0].reason}`);
    if (items[0]) return items[0];
    throw noSuchMessage(request);
  }

  async tail(request: TailRequest): Promise<TailPage> {
    const topic = requireTopic(this.broker.topics, request.name);
    const seen = await this.rangesOf("tail", topic, request.cursor);
    const partitions = this.partitionsOf(topic, request.partition);
    // A tail is asked for again and again, so it does not wait for a leader.
    const committed = await this.committed.of(topic, partitions);
    const ranges = new Map<Partition, OffsetRange>();
    const ends: PartitionRanges = new Map();
    for (const partition of partitions) {
      const held = committed.get(partition.index) as OffsetRange;
      const { end } = held;
      // A partition that the cursor does not know was added since, so all of it is new.
      const start = seen ? (seen.get(partition.index)?.end ?? 0) : end;
      ranges.set(partition, overlap({ start, end }, held));
      ends.set(partition.index, { start: end, end });
    }
    const scan = this.scanOver(ranges, committed, { ...request, order: "newest" });
    const page = await scan.nextPage(request.limit);
    return {
      items: this.deliver(topic, page).reverse(),
      skipped: this.countRemaining(scan),
      unreadable: page.unreadable,
      cursor: await this.cursors.shorten(encodeCursor("tail", topic, ends)),
    };
  }

  /** The first page fixes where the read ends, so it ends however fast producers write. */
  private async startRead(topic: Topic, query: MessageQuery): Promise<TopicScan> {
    const { cursor, order = "oldest", offset = 0, toOffset = Number.POSITIVE_INFINITY } = query;
    const left = await this.rangesOf(order, topic, cursor);
    const partitions = this.partitionsOf(topic, query.partition).filter(
      ({ index }) => left?.has(index) ?? true,
    );
    return rideOutFailover(this.broker.cluster.failoverMs, async () => {
      const committed = await this.committed.of(topic, partitions);
      const ranges = new Map<Partition, OffsetRange>();
      for (const partition of partitions) {
        const held = committed.get(partition.index) as OffsetRange;
        const range = left?.get(partition.index) ?? held;
        // A leader that has been deposed, and does not know it yet, would cut the read short.
        if (range.end > held.end && partition.replicaState.replicas.length > 1) throw behindCursor(partition);
        ranges.set(partition, overlap(overlap(range, { start: offset, end: toOffset + 1 }), held));
      }
      return this.scanOver(ranges, committed, query);
    });
  }

  private async rangesOf(
    kind: CursorKind,
    topic: Topic,
    cursor: string | undefined,
  ): Promise<PartitionRanges | undefined> {
    return cursor === undefined ? undefined : decodeCursor(kind, topic, await this.cursors.expand(cursor));
  }

  private scanOver(
    ranges: Map<Partition, OffsetRange>,
    committed: Map<number, Committed>,
    query: MessageQuery,
  ): TopicScan {
    for (const [partition, { start, end }] of ranges) if (start >= end) ranges.delete(partition);
    const plan = {
      source: this.source,
      filter: new RecordFilter(query),
      backward: query.order === "newest",
      maxValueBytes: query.maxValueBytes ?? Infinity,
      pacer: new Pacer(),
    };
    const scan = new TopicScan(ranges, plan, this.limits);
    this.extents.set(scan, committed);
    return scan;
  }

  private countIn(scan: TopicScan, index: number, { start, end }: OffsetRange): number {
    return countBetween(this.extents.get(scan)?.get(index)?.gaps ?? NO_GAPS, start, end);
  }

  private countRemaining(scan: TopicScan): number {
    return scan.partitions.reduce(
      (sum, { partition, remaining }) => sum + this.countIn(scan, partition.index, remaining),
      0,
    );
  }

  private partitionsOf(topic: Topic, only: number | undefined): Partition[] {
    const indexes = only === undefined ? Array.from({ length: topic.partitionCount }, (_, at) => at) : [only];
    return indexes.map((index) => requirePartition(this.broker.topics, topic, index));
  }

  private deliver(topic: Topic, { found }: ScannedPage): MessageView[] {
    for (const engine of new Set(found.map((item) => item.engine))) {
      const served = found.filter((item) => item.engine === engine);
      const bytes = sumOf(served, ({ match }) => match.sizeBytes);
      this.onRead(topic, engine, served.length, bytes);
    }
    return found.map(({ view }) => view);
  }
}

const behindCursor = (partition: Partition): BrokerError =>
  new BrokerError(
    "LEADER_NOT_READY",
    `${labelOf(partition)} has a leader that lacks offsets which the cursor covers`,
  );

/** Everything that shapes a scan. */
function requestKey(topic: Topic, query: MessageQuery): string {
  const { cursor, order, partition, offset, from, to, key, tag, id, contains, maxValueBytes } = query;
  return JSON.stringify([
    topic.id,
    cursor,
    order,
    partition,
    offset,
    query.toOffset,
    from,
    to,
    key,
    tag,
    id,
    contains,
    maxValueBytes,
  ]);
}
