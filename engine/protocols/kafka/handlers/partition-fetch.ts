import { batchSize, endOffsetOf, recordCountOf } from "../../../records/batch-header";
import { compressionOf } from "../../../records/compression";
import type { Partition } from "../../../topics/types";
import type { KafkaNode } from "../context";
import { ERROR, Refusal, refusalOf } from "../errors";
import { findPartition } from "../topic-lookup";
import type { RequestOf, TopicResultOf } from "../wire/apis";

type Asked = RequestOf<"Fetch">["topics"][number]["partitions"][number];
type Result = NonNullable<TopicResultOf<"Fetch">["partitions"]>[number];

const FIRST_VERSION_WITH_ZSTD = 10;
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

  constructor(
    private readonly node: KafkaNode,
    name: string,
    private readonly asked: Asked,
  ) {
    this.nextOffset = asked.fetchOffset;
    this.roomBytes = Math.max(0, asked.maxBytes);
    const found = findPartition(node.broker, name, asked.index, asked.currentLeaderEpoch);
    if (found instanceof Refusal) this.errorCode = found.errorCode;
    else this.partition = found;
  }

  /** Whether there are committed records to read. Notes an error if the position is no longer valid. */
  check(): boolean {
    const { partition, nextOffset } = this;
    if (!partition || this.errorCode !== ERROR.NONE) return false;
    const { highWatermark } = partition;
    // An offset below the start is left for the read to refuse.
    if (partition.topic.deleted) this.errorCode = ERROR.UNKNOWN_TOPIC_OR_PARTITION;
    else if (nextOffset > highWatermark && nextOffset > partition.endOffset)
      this.errorCode = ERROR.OFFSET_OUT_OF_RANGE;
    return this.errorCode === ERROR.NONE && nextOffset < highWatermark;
  }

  /** Call it only when `check` has said that there are records. */
  read(maxBytes: number): Promise<Buffer | Refusal> {
    return (this.partition as Partition).read(this.nextOffset, maxBytes).catch(refusalOf);
  }

  /** Takes the batches of `run` that a client of this version can read. */
  add(run: Buffer, version: number): void {
    let at = 0;
    for (; at < run.length; at += batchSize(run, at)) {
      if (version < FIRST_VERSION_WITH_ZSTD && compressionOf(run, at) === "zstd") {
        this.errorCode = ERROR.UNSUPPORTED_COMPRESSION_TYPE;
        break;
      }
      this.messages += recordCountOf(run, at);
      this.nextOffset = endOffsetOf(run, at);
    }
    if (at === 0) return;
    this.roomBytes -= at;
    this.runs ??= [];
    this.runs.push(at === run.length ? run : run.subarray(0, at));
  }

  finish(): Result {
    const { partition, runs } = this;
    if (!partition) return this.result(this.errorCode, NO_RECORDS);
    if (partition.topic.deleted) return this.result(ERROR.UNKNOWN_TOPIC_OR_PARTITION, NO_RECORDS);
    if (!runs) return this.result(this.errorCode, NO_RECORDS, partition);
    // Records come before an error, which the client then meets on its next fetch.
    const records = runs.length === 1 ? (runs[0] as Buffer) : Buffer.concat(runs);
    this.count(partition, records.length);
    return this.result(ERROR.NONE, records, partition);
  }

  private result(errorCode: number, records: Buffer, partition?: Partition): Result {
    const highWatermark = partition?.highWatermark ?? -1;
    const logStartOffset = partition?.startOffset ?? -1;
    const { index } = this.asked;
    return { index, errorCode, highWatermark, lastStableOffset: highWatermark, logStartOffset, records };
  }

  private count({ topic, spans }: Partition, bytes: number): void {
    const span = spans.find(({ endOffset }) => this.asked.fetchOffset < endOffset);
    this.node.onFetched(topic, span?.engine ?? topic.storage.engine, this.messages, bytes);
  }
}
