import { waitAtMost } from "../../../common/patience";
import { batchSize, endOffsetOf, isMarker, recordCountOf } from "../../../records/batch-header";
import { compressionOf } from "../../../records/compression";
import { hasLocalRetention } from "../../../topics/mirror-settings";
import type { StableView } from "../../../topics/transactions/stable-view";
import type { Partition } from "../../../topics/types";
import type { RequestContext } from "../context";
import { ERROR, Refusal, refusalOf } from "../errors";
import { type EpochEnd, endOfEpoch, leaderHintFor } from "../leader-epochs";
import { findPartition, leaderRefusalOf } from "../topic-lookup";
import type { RequestOf, TopicResultOf } from "../wire/apis";
import { READ_COMMITTED } from "../wire/families/records";
import { AbortedList } from "./aborted-list";

export type Asked = RequestOf<"Fetch">["topics"][number]["partitions"][number];
export type PartitionResult = NonNullable<TopicResultOf<"Fetch">["partitions"]>[number];

const FIRST_VERSION_WITH_ZSTD = 10;
/** Then the other partitions of a Fetch are answered. The read goes on, into the cache, for the client's retry. */
const COLD_PATIENCE_MS = 2_000;
const NO_ABORTS = [] as const;
const NO_RECORDS: Buffer = Buffer.alloc(0);

/** What one Fetch has gathered from one partition. A long poll adds to it, and reads nothing twice. */
export class PartitionFetch {
  readonly partition: Partition | undefined;
  errorCode: number = ERROR.NONE;
  /** How much more the client takes from this partition. */
  roomBytes: number;

  private nextOffset: number;
  private runs: Buffer[] | undefined;
  private messages = 0;
  /** The client named the epoch of its last record, which is yet to be held against the log. */
  private isUnverified: boolean;
  private divergingEpoch: EpochEnd | undefined = undefined;
  /** These two are for a reader of committed records, in a partition that has transactions. */
  private view: StableView | undefined = undefined;
  private aborted: AbortedList | undefined = undefined;
  /** The next batch has to begin an answer of its own. */
  private isCut = false;

  constructor(
    private readonly context: RequestContext,
    name: string,
    private readonly asked: Asked,
    private readonly isolationLevel: number,
  ) {
    this.nextOffset = asked.fetchOffset;
    this.roomBytes = Math.max(0, asked.maxBytes);
    this.isUnverified = asked.lastFetchedEpoch >= 0;
    const found =
      context.rights.refusalOf("read", "topic", name) ??
      findPartition(context.node.broker, name, asked.index);
    if (found instanceof Refusal) this.errorCode = found.errorCode;
    else this.partition = found;
  }

  /** The client must act on the answer, so the Fetch should not wait. */
  get isUrgent(): boolean {
    return this.errorCode !== ERROR.NONE || this.divergingEpoch !== undefined || this.isCut;
  }

  /** Whether a Fetch from the same offset would have anything to do. */
  get isBehind(): boolean {
    return this.isUnverified || this.asked.fetchOffset < (this.partition ? this.endOf(this.partition) : 0);
  }

  /** Whether there is anything to read. Notes an error if the position or the leader is no longer valid. */
  check(): boolean {
    const { partition, nextOffset } = this;
    if (!partition || !this.isServed(partition)) return false;
    if (this.isUnverified || partition.topic.origin === "queue") return true;
    const { highWatermark } = partition;
    // An offset below the start is left for the read to refuse.
    if (nextOffset > highWatermark && nextOffset > partition.endOffset)
      this.errorCode = ERROR.OFFSET_OUT_OF_RANGE;
    return this.errorCode === ERROR.NONE && nextOffset < this.endOf(partition);
  }

  /** Call it only when `check` has said so. */
  read(maxBytes: number): Promise<Buffer | Refusal> {
    const partition = this.partition as Partition;
    if (partition.topic.origin === "queue") {
      // From now on it must keep what its queue has settled.
      const adopting = this.context.node.broker.topics.adopt(partition.topic);
      return adopting.then(() => (this.check() ? this.read(maxBytes) : NO_RECORDS), refusalOf);
    }
    const reading = this.isUnverified
      ? this.verifyAndRead(partition, maxBytes)
      : this.readNext(partition, maxBytes);
    const settled = reading.catch(refusalOf);
    if (!hasLocalRetention(partition.topic.settings)) return settled;
    return waitAtMost(COLD_PATIENCE_MS, settled).then(
      (run) => run ?? new Refusal(ERROR.KAFKA_STORAGE_ERROR, "The cold tier has not answered yet"),
    );
  }

  /** Takes the batches of `run` that a client of this version can read. */
  add(run: Buffer, version: number): void {
    let at = 0;
    for (; at < run.length; at += batchSize(run, at)) {
      if (version < FIRST_VERSION_WITH_ZSTD && compressionOf(run, at) === "zstd") {
        this.errorCode = ERROR.UNSUPPORTED_COMPRESSION_TYPE;
        break;
      }
      if (this.view && !this.aborted?.add(run, at, this.view)) {
        this.isCut = true;
        break;
      }
      if (!isMarker(run, at)) this.messages += recordCountOf(run, at);
      this.nextOffset = endOffsetOf(run, at);
    }
    if (at === 0) return;
    this.roomBytes -= at;
    this.runs ??= [];
    this.runs.push(at === run.length ? run : run.subarray(0, at));
  }

  finish(): PartitionResult {
    const { partition, runs } = this;
    if (!partition) return this.result(this.errorCode, NO_RECORDS);
    // Asked again, since a rule may have gone during a long poll.
    const refusal =
      this.context.rights.refusalOf("read", "topic", partition.topic.name) ??
      leaderRefusalOf(partition, this.asked.currentLeaderEpoch);
    if (refusal) return this.result(refusal.errorCode, NO_RECORDS);
    if (partition.role === "starting") return this.result(ERROR.NOT_LEADER_OR_FOLLOWER, NO_RECORDS);
    if (!runs)
      return this.result(this.errorCode, NO_RECORDS, this.errorCode === ERROR.NONE ? partition : undefined);
    // Records come before an error, which the client then meets on its next fetch.
    const records = runs.length === 1 ? (runs[0] as Buffer) : Buffer.concat(runs);
    this.count(partition, records.length);
    return this.result(ERROR.NONE, records, partition);
  }

  /** A starting leader is waited for like records: it is usually ready within milliseconds. */
  private isServed(partition: Partition): boolean {
    if (this.isUrgent) return false;
    const refusal = leaderRefusalOf(partition, this.asked.currentLeaderEpoch);
    if (refusal) this.errorCode = refusal.errorCode;
    return !refusal && partition.role !== "starting";
  }

  /** While the last stable offset is unknown, a read has to find it out. */
  private endOf(partition: Partition): number {
    return (
      (this.isolationLevel === READ_COMMITTED ? partition.lastStableOffset : undefined) ??
      partition.highWatermark
    );
  }

  private readNext(partition: Partition, maxBytes: number): Promise<Buffer> {
    if (this.isolationLevel !== READ_COMMITTED || !partition.hasTransactions)
      return partition.read(this.nextOffset, maxBytes);
    return partition.stableView().then((view) => {
      this.view = view;
      this.aborted ??= new AbortedList();
      return partition.read(this.nextOffset, maxBytes, view.endOffset);
    });
  }

  private async verifyAndRead(partition: Partition, maxBytes: number): Promise<Buffer> {
    const { lastFetchedEpoch, fetchOffset } = this.asked;
    const end = await endOfEpoch(partition, lastFetchedEpoch);
    this.isUnverified = false;
    if (end.endOffset < 0 || fetchOffset < partition.startOffset) this.errorCode = ERROR.OFFSET_OUT_OF_RANGE;
    else if (end.epoch < lastFetchedEpoch || end.endOffset < fetchOffset) this.divergingEpoch = end;
    return this.check() ? this.readNext(partition, maxBytes) : NO_RECORDS;
  }

  private result(errorCode: number, records: Buffer, bounds?: Partition): PartitionResult {
    const highWatermark = bounds?.highWatermark ?? -1;
    return {
      index: this.asked.index,
      errorCode,
      highWatermark,
      lastStableOffset: bounds?.lastStableOffset ?? -1,
      abortedTransactions:
        this.isolationLevel === READ_COMMITTED ? (this.aborted?.sorted() ?? NO_ABORTS) : null,
      logStartOffset: bounds?.startOffset ?? -1,
      records,
      divergingEpoch: this.divergingEpoch,
      currentLeader: leaderHintFor(errorCode, this.partition),
    };
  }

  private count({ topic, spans }: Partition, bytes: number): void {
    const span = spans.find(({ endOffset }) => this.asked.fetchOffset < endOffset);
    this.context.node.onFetched(topic, span?.engine ?? topic.storage.engine, this.messages, bytes);
  }
}
