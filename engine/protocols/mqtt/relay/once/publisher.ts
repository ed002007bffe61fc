/**
 * One connection's inbound QoS 2. A publish gets an id, which the session stores before the record that carries it
 * is appended. A resent packet takes that id again, so the partition's leader can tell whether it has the record.
 * While one lot is appended, the intents of the next are stored.
 */
import { randomBytes } from "node:crypto";
import { Batcher } from "../../../../common/batcher";
import { hasCode } from "../../../../common/errors";
import { groupBy } from "../../../../common/groups";
import { BatchBuilder } from "../../../../records/batch-builder";
import type { NewRecord } from "../../../../records/record";
import { MQTT_RELAYED, mqttAttributes } from "../../../../records/writer";
import type { Change } from "../../../../topics/internal-table";
import type { Partition, Topics } from "../../../../topics/types";
import { HEADER } from "../../records/headers";
import type { OncePublish, OncePublisher, OnceSpace } from "../types";
import type { OnceAppender, Ticket } from "./appender";
import { COMMITTED, decodeIntent, encodeIntent, type Intent, intentKey, packetIdOf } from "./intent";

const MAX_LOT = 4_096;
const MAX_BATCH_BYTES = 512 * 1024;
/** More than the varints of a record, or of a header, can take. */
const FRAMING_BYTES = 32;
const STORED_NOTHING = ["MESSAGE_TOO_LARGE", "INVALID_RECORD", "TOPIC_NOT_FOUND"];
const PUBLISH_ID_HEADER = HEADER.publishId.toString();
const DONE = Promise.resolve();

interface Job {
  readonly packetId: number;
  readonly record: NewRecord;
  readonly attributes: number;
  readonly id: string;
  partition: Partition;
  ticket: Ticket | undefined;
  resolve(): void;
  reject(error: unknown): void;
}

const sizeOf = ({ key, value, headers }: NewRecord): number =>
  headers.reduce(
    (sum, header) => sum + FRAMING_BYTES + Buffer.byteLength(header.key) + (header.value?.length ?? 0),
    FRAMING_BYTES + (key?.length ?? 0) + (value?.length ?? 0),
  );

/** Works on all that has gathered, one lot at a time and in order. */
const stageOf = <Item>(work: (items: Item[]) => Promise<void>): Batcher<Item, void> =>
  new Batcher({ items: MAX_LOT, running: 1 }, (items) => work(items).then(() => []));

const byPartition = (jobs: readonly Job[]): Job[][] => [...groupBy(jobs, (job) => job.partition.id).values()];

export class Publisher implements OncePublisher {
  /** The packet ids in use. An intent is an earlier connection's, whose outcome is unknown. */
  private readonly inUse = new Map<number, Promise<void> | Intent>();
  private readonly announcing = stageOf<Job>((jobs) => this.announce(jobs));
  private readonly appending = stageOf<Job>((jobs) => this.append(jobs));
  private readonly idPrefix = randomBytes(9).toString("base64url");
  private readonly committed = new Set<number>();
  private readonly writing: Batcher<Change, void> | undefined;
  private idCount = 0;
  /** Nothing may pass a publish that the client will send again. */
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly topics: Topics,
    private readonly appender: OnceAppender,
    space: OnceSpace | undefined,
  ) {
    this.writing = space && stageOf((changes) => space.write(changes));
    for (const [key, value] of space?.entries ?? []) {
      const packetId = packetIdOf(key);
      if (packetId === undefined) continue;
      const intent = decodeIntent(value);
      this.inUse.set(packetId, intent === "committed" ? DONE : intent);
    }
  }

  has(packetId: number): boolean {
    return this.inUse.has(packetId);
  }

  publish({ packetId, partition, record }: OncePublish, qos = 2): Promise<void> {
    const known = this.inUse.get(packetId);
    if (known instanceof Promise) return known;
    const id = known?.id ?? `${this.idPrefix}${(this.idCount++).toString(36)}`;
    const headers = [...record.headers, { key: PUBLISH_ID_HEADER, value: Buffer.from(id) }];
    const attributes = mqttAttributes(qos) | MQTT_RELAYED;
    const published = new Promise<void>((resolve, reject) => {
      const job = {
        packetId,
        id,
        partition,
        record: { ...record, headers },
        attributes,
        ticket: undefined,
        resolve,
        reject,
      };
      if (known) this.resume(job, known);
      void this.announcing.run(job);
    });
    this.inUse.set(packetId, published);
    return published;
  }

  async release(packetId: number): Promise<boolean> {
    const known = this.inUse.get(packetId);
    if (known instanceof Promise && !this.committed.has(packetId)) await known;
    this.committed.delete(packetId);
    const wasInUse = this.inUse.delete(packetId);
    if (known) await this.store([intentKey(packetId), null]);
    return wasInUse;
  }

  /** A client may resend days later, when retention has removed the record that a search would find. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.inUse.values()]);
    const writes = Array.from(this.committed, (packetId) => this.store([intentKey(packetId), COMMITTED]));
    await Promise.allSettled(writes);
  }

  /** It goes where the first attempt went, even if a capture has changed since. */
  private resume(job: Job, { topicId, partition, fromOffset }: Intent): void {
    const topic = this.topics.findById(topicId);
    const earlier = topic && this.topics.partition(topic, partition);
    if (!earlier) return;
    job.partition = earlier;
    job.ticket = { stamp: undefined, fromOffset };
  }

  private store(change: Change): Promise<void> {
    return this.writing?.run(change) ?? DONE;
  }

  private async announce(jobs: Job[]): Promise<void> {
    const fresh = jobs.filter(({ ticket }) => !ticket);
    await Promise.all(
      byPartition(fresh).map((group) =>
        this.attempt(group, async () => {
          const { partition } = group[0] as Job;
          const ticket = await this.appender.ticketFor(partition);
          const place = {
            topicId: partition.topic.id,
            partition: partition.index,
            fromOffset: ticket.fromOffset,
          };
          if (this.writing) {
            const writes = group.map(({ packetId, id }) =>
              this.store([intentKey(packetId), encodeIntent({ ...place, id })]),
            );
            await Promise.all(writes);
          }
          for (const job of group) job.ticket = ticket;
        }),
      ),
    );
    for (const job of jobs) if (job.ticket) void this.appending.run(job);
  }

  private async append(jobs: Job[]): Promise<void> {
    await Promise.all(
      byPartition(jobs).map(async (group) => {
        for (let at = 0; at < group.length; ) {
          const { packed, batch, ticket } = pack(group, at);
          at += packed.length;
          await this.attempt(packed, async () => {
            await this.appender.append((group[0] as Job).partition, batch, ticket);
            for (const job of packed) {
              this.committed.add(job.packetId);
              job.resolve();
            }
          });
        }
      }),
    );
  }

  /** Rejects the jobs if the step fails, or if one before has. */
  private async attempt(jobs: readonly Job[], step: () => Promise<void>): Promise<void> {
    try {
      if (this.failure) throw this.failure.error;
      await step();
    } catch (error) {
      if (STORED_NOTHING.some((code) => hasCode(error, code))) await this.free(jobs);
      else this.failure ??= { error };
      for (const job of jobs) job.reject(this.failure?.error ?? error);
    }
  }

  private async free(jobs: readonly Job[]): Promise<void> {
    for (const { packetId } of jobs) this.inUse.delete(packetId);
    await Promise.all(jobs.map(({ packetId }) => this.store([intentKey(packetId), null]))).catch((error) => {
      this.failure ??= { error };
    });
  }
}

/** As many jobs from `start` on as fit one batch and have the same stamp. The first is taken whatever its size. */
function pack(jobs: readonly Job[], start: number): { packed: Job[]; batch: Buffer; ticket: Ticket } {
  const first = jobs[start] as Job;
  const maxBytes = Math.min(MAX_BATCH_BYTES, first.partition.topic.settings.maxMessageBytes);
  let { stamp, fromOffset } = first.ticket as Ticket;
  const builder = new BatchBuilder();
  let end = start;
  for (let job = jobs[end]; job?.ticket && job.ticket.stamp === stamp; job = jobs[++end]) {
    if (end > start && builder.sizeBytes + sizeOf(job.record) > maxBytes) break;
    builder.add(job.record, job.attributes);
    fromOffset = Math.min(fromOffset, job.ticket.fromOffset);
  }
  return { packed: jobs.slice(start, end), batch: builder.seal(), ticket: { stamp, fromOffset } };
}
