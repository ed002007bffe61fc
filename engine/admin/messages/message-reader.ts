import { Pacer } from "../../common/pacer";
import { type OffsetRange, overlap } from "../../storage/key-index/offset-range";
import type { EngineName } from "../../storage/types";
import type { Partition, Span, Topic } from "../../topics/types";
import type { Broker } from "../../types";
import type { MessagePage, MessageQuery, MessageView, TailPage, TailRequest } from "../types";
import { type CursorKind, decodeCursor, encodeCursor, type PartitionRanges } from "./cursor";
import { PausedScans } from "./paused-scans";
import { RecordFilter } from "./record-filter";
import { requirePartition, requireTopic } from "./require";
import { ShortCursors } from "./short-cursors";
import { type ScanLimits, type ScannedPage, TopicScan } from "./topic-scan";

const MIB = 1024 * 1024;
const SCAN_LIMITS: ScanLimits = { scanBytes: 256 * MIB, pageBytes: 8 * MIB, lookaheadBytes: 32 * MIB };

export type ReadObserver = (topic: Topic, engine: EngineName, messages: number, bytes: number) => void;

/** Serves pages of a topic's committed messages. */
export class MessageReader {
  private readonly paused = new PausedScans();
  private readonly cursors = new ShortCursors();

  constructor(
    private readonly broker: Broker,
    private readonly onRead: ReadObserver,
    private readonly limits = SCAN_LIMITS,
  ) {}

  async read(query: MessageQuery): Promise<MessagePage> {
    const topic = requireTopic(this.broker.topics, query.name);
    const order = query.order ?? "oldest";
    const scan = this.paused.take(requestKey(topic, query)) ?? this.startRead(topic, query);
    const before = scan.partitions.map(({ remaining }) => remaining);
    const page = await scan.nextPage(query.limit);

    const scanned: MessagePage["scanned"] = [];
    const left: PartitionRanges = new Map();
    scan.partitions.forEach(({ partition: { index }, remaining }, at) => {
      const { start, end } = before[at] as OffsetRange;
      const isDone = remaining.start >= remaining.end;
      const startOffset = order === "newest" && !isDone ? remaining.end : start;
      const endOffset = order === "oldest" && !isDone ? remaining.start : end;
      if (startOffset < endOffset) scanned.push({ partition: index, startOffset, endOffset });
      if (!isDone) left.set(index, remaining);
    });
    const nextCursor = left.size > 0 ? this.cursors.shorten(encodeCursor(order, topic, left)) : null;
    if (nextCursor) this.paused.put(requestKey(topic, { ...query, cursor: nextCursor }), scan);
    const items = this.deliver(topic, page);
    return { items, nextCursor, scanned, remainingOffsets: countOffsets(scan), unreadable: page.unreadable };
  }

  async tail(request: TailRequest): Promise<TailPage> {
    const topic = requireTopic(this.broker.topics, request.name);
    const seen = this.rangesOf("tail", topic, request.cursor);
    const ranges = new Map<Partition, OffsetRange>();
    const ends: PartitionRanges = new Map();
    for (const partition of this.partitionsOf(topic, request.partition)) {
      const end = partition.highWatermark;
      // A partition that the cursor does not know was added since, so all of it is new.
      const start = seen ? (seen.get(partition.index)?.end ?? 0) : end;
      ranges.set(partition, { start, end });
      ends.set(partition.index, { start: end, end });
    }
    const scan = this.scanOver(ranges, { ...request, order: "newest" });
    const page = await scan.nextPage(request.limit);
    return {
      items: this.deliver(topic, page).reverse(),
      skipped: countOffsets(scan),
      unreadable: page.unreadable,
      cursor: this.cursors.shorten(encodeCursor("tail", topic, ends)),
    };
  }

  /** The first page fixes where the read ends, so it ends however fast producers write. */
  private startRead(topic: Topic, query: MessageQuery): TopicScan {
    const { cursor, order = "oldest", offset = 0 } = query;
    const left = this.rangesOf(order, topic, cursor);
    const ranges = new Map<Partition, OffsetRange>();
    for (const partition of this.partitionsOf(topic, query.partition)) {
      const wanted = { start: offset, end: partition.highWatermark };
      const range = left ? left.get(partition.index) : wanted;
      if (range) ranges.set(partition, overlap(range, wanted));
    }
    return this.scanOver(ranges, query);
  }

  private rangesOf(kind: CursorKind, topic: Topic, cursor: string | undefined): PartitionRanges | undefined {
    return cursor === undefined ? undefined : decodeCursor(kind, topic, this.cursors.expand(cursor));
  }

  private scanOver(ranges: Map<Partition, OffsetRange>, query: MessageQuery): TopicScan {
    for (const [partition, range] of ranges) {
      range.start = Math.max(range.start, partition.startOffset);
      if (range.start >= range.end) ranges.delete(partition);
    }
    const filter = new RecordFilter(query);
    const plan = {
      filter,
      backward: query.order === "newest",
      maxValueBytes: query.maxValueBytes ?? Infinity,
      pacer: new Pacer(),
      planner: (span: Span, range: OffsetRange) => this.stretchesToRead(filter, span, range),
    };
    return new TopicScan(ranges, plan, this.limits);
  }

  private async stretchesToRead(
    filter: RecordFilter,
    span: Span,
    range: OffsetRange,
  ): Promise<OffsetRange[]> {
    const start = filter.from > 0 ? Math.max(range.start, await span.log.seekTime(filter.from)) : range.start;
    if (start >= range.end) return [];
    const left = { start, end: range.end };
    return filter.term ? this.broker.keyIndex.find(span.engine, span.log, filter.term, left) : [left];
  }

  private partitionsOf(topic: Topic, only: number | undefined): Partition[] {
    const indexes = only === undefined ? Array.from({ length: topic.partitionCount }, (_, at) => at) : [only];
    return indexes.map((index) => requirePartition(this.broker.topics, topic, index));
  }

  private deliver(topic: Topic, { found }: ScannedPage): MessageView[] {
    for (const engine of new Set(found.map((item) => item.engine))) {
      const served = found.filter((item) => item.engine === engine);
      const bytes = served.reduce((sum, { match }) => sum + match.sizeBytes, 0);
      this.onRead(topic, engine, served.length, bytes);
    }
    return found.map(({ view }) => view);
  }
}

/** Everything that shapes a scan. */
function requestKey(topic: Topic, query: MessageQuery): string {
  const { cursor, order, partition, offset, from, to, key, tag, id, contains, maxValueBytes } = query;
  return JSON.stringify([
    topic.id,
    cursor,
    order,
    partition,
    offset,
    from,
    to,
    key,
    tag,
    id,
    contains,
    maxValueBytes,
  ]);
}

function countOffsets(scan: TopicScan): number {
  return scan.partitions.reduce((sum, { remaining }) => sum + remaining.end - remaining.start, 0);
}
