/** Resolves references from any node, for all of its sessions, with what was read or relayed last. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../common/errors";
import { firstIndexWhere } from "../../../common/search";
import { Semaphore } from "../../../common/serial";
import type { RecordCursor } from "../../../records/record-cursor";
import { LeaderRead } from "../../../topics/routing/leader-read";
import type { Topic } from "../../../topics/types";
import { Chunk, type Read, readAround } from "./chunk";
import type { RelayContext } from "./context";
import { sourceKey } from "./debts";
import { sourceOf } from "./origin";
import type { Reference, References, Resolved } from "./types";

const MAX_BYTES = 32 * 1024 * 1024;
/** An idle node keeps nothing, and records that were deleted by hand on another node are soon gone here too. */
const MAX_AGE_MS = 5_000;
/** Room is made for many chunks at a time. */
const SPARE_BYTES = 2 * 1024 * 1024;
const READS_AT_ONCE = 32;
const RETRY_MS = 250;
const NOTHING: Read = { from: 0, to: Number.POSITIVE_INFINITY };

/** The partition that a reference points into. */
interface Origin {
  readonly topicId: number;
  readonly partition: number;
  readonly source: string;
  /** Absent once it is deleted. */
  readonly topic: Topic | undefined;
  /** 0 where another node leads it. */
  readonly startOffset: number;
}

const indexAbove = (chunks: readonly Chunk[], offset: number): number =>
  firstIndexWhere(chunks.length, (index) => (chunks[index] as Chunk).to > offset);

export class ReferenceCache implements References {
  sizeBytes = 0;
  /** By source key: in order, and with no overlap. */
  private readonly chunks = new Map<string, Chunk[]>();
  /** Oldest first. */
  private readonly ages = new Map<Chunk, { source: string; readAt: number }>();
  private readonly waiting = new Map<string, (() => void)[]>();
  private readonly turns = new Semaphore(READS_AT_ONCE);
  private readonly reads: LeaderRead<number, Read>;
  private latest: Origin | undefined;

  constructor(private readonly context: RelayContext) {
    this.reads = new LeaderRead(context, "mqtt.relay.read", readAround);
  }

  resolve(reference: Reference, wake: () => void): Resolved | "gone" | undefined {
    const { topicId, partition, offset, isKeyed } = reference;
    const { source, topic, startOffset } = this.originOf(topicId, partition);
    const chunks = this.chunks.get(source);
    const chunk = chunks?.[indexAbove(chunks, offset)];
    if (!chunk || chunk.from > offset) {
      const key = `${source}:${offset}`;
      if (!this.waiting.get(key)?.push(wake)) void this.load(key, reference, [wake]);
      return undefined;
    }
    const record = topic && chunk.recordAt(offset);
    if (!record || offset < startOffset) return "gone";
    return {
      mqttTopic: isKeyed ? String(record.key()) : topic.name,
      source: sourceOf(record, isKeyed),
      record,
    };
  }

  /** For a record that a relay is passing on, so that sessions here which keep up need no read. */
  keep(topicId: number, partition: number, record: RecordCursor): void {
    const { source } = this.originOf(topicId, partition);
    const last = this.chunks.get(source)?.at(-1);
    if (last?.to === record.offset && !last.isFull) {
      this.sizeBytes += last.extend(record);
      this.makeRoom(0);
    } else {
      const chunk = new Chunk(record.offset, record.offset);
      chunk.extend(record);
      this.insert(chunk, source, record.offset);
    }
  }

  sweep(): void {
    const oldest = performance.now() - MAX_AGE_MS;
    for (const [chunk, { source, readAt }] of this.ages) {
      if (readAt > oldest) return;
      this.remove(chunk, source);
    }
  }

  /** Records come in runs, so the last answer is kept until the code that runs now has ended. */
  private originOf(topicId: number, partition: number): Origin {
    const { latest } = this;
    if (latest?.topicId === topicId && latest.partition === partition) return latest;
    if (!latest) queueMicrotask(() => (this.latest = undefined));
    const { topics } = this.context;
    const topic = topics.findById(topicId);
    const log = topic && topics.partition(topic, partition);
    const startOffset = log?.role === "leader" ? log.startOffset : 0;
    this.latest = { topicId, partition, source: sourceKey(topicId, partition), topic, startOffset };
    return this.latest;
  }

  private async load(key: string, reference: Reference, wakes: (() => void)[]): Promise<void> {
    this.waiting.set(key, wakes);
    const source = sourceKey(reference.topicId, reference.partition);
    try {
      await this.turns.run(async () =>
        this.insert(await Chunk.open(await this.read(reference)), source, reference.offset),
      );
    } catch (error) {
      const topic = this.context.topics.findById(reference.topicId)?.name;
      this.context.logger.debug(
        { topic, reason: messageOf(error) },
        "An MQTT session's message cannot be read now",
      );
      await sleep(RETRY_MS);
    }
    this.waiting.delete(key);
    for (const wake of wakes) wake();
  }

  private async read({ topicId, partition: index, offset }: Reference): Promise<Read> {
    const { topics } = this.context;
    const lacks = (topic: Topic | undefined): boolean => !topic || index >= topic.partitionCount;
    if (lacks(topics.findById(topicId))) await topics.catchUp();
    const topic = topics.findById(topicId);
    const partition = topic && topics.partition(topic, index);
    return partition ? this.reads.call(partition, offset) : NOTHING;
  }

  private makeRoom(bytes: number): void {
    if (this.sizeBytes + bytes <= MAX_BYTES) return;
    for (const [oldest, { source }] of this.ages) {
      this.remove(oldest, source);
      if (this.sizeBytes + bytes <= MAX_BYTES - SPARE_BYTES) return;
    }
  }

  /** `offset` is in the chunk. */
  private insert(chunk: Chunk, source: string, offset: number): void {
    this.makeRoom(chunk.sizeBytes);
    const chunks = this.chunks.get(source) ?? [];
    const index = indexAbove(chunks, offset);
    const above = chunks[index]?.from ?? Number.POSITIVE_INFINITY;
    // Another read has brought it meanwhile.
    if (above <= offset) return;
    chunk.from = Math.max(chunk.from, chunks[index - 1]?.to ?? 0);
    chunk.to = Math.min(chunk.to, above);
    chunks.splice(index, 0, chunk);
    this.chunks.set(source, chunks);
    this.ages.set(chunk, { source, readAt: performance.now() });
    this.sizeBytes += chunk.sizeBytes;
  }

  private remove(chunk: Chunk, source: string): void {
    const chunks = this.chunks.get(source) as Chunk[];
    chunks.splice(indexAbove(chunks, chunk.from), 1);
    if (chunks.length === 0) this.chunks.delete(source);
    this.ages.delete(chunk);
    this.sizeBytes -= chunk.sizeBytes;
  }
}
