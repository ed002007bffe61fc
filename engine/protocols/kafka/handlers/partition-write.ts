import type { BrokerError } from "../../../common/errors";
import { stampAppendTime } from "../../../records/batch-header";
import { checkBatch, checkRecords, hasKeylessRecord, lacksMaxTimestamp } from "../../../records/check-batch";
import { compressionOf } from "../../../records/compression";
import { isCompressed, recordBytesOf } from "../../../records/read-records";
import type { AppendListener, Partition } from "../../../topics/types";
import { ERROR, Refusal, refusalOf } from "../errors";
import { type LeaderHint, leaderHintFor } from "../leader-epochs";

const FIRST_VERSION_WITH_ZSTD = 7;
const NO_BATCH = new Refusal(ERROR.INVALID_RECORD, "The request has no batch for this partition");
const ZSTD_TOO_EARLY = new Refusal(
  ERROR.UNSUPPORTED_COMPRESSION_TYPE,
  "zstd needs Produce version 7 or later",
);
const KEYLESS = new Refusal(ERROR.INVALID_RECORD, "A compacted topic takes only records with a key");

export interface WriteOwner {
  readonly version: number;
  findTarget(name: string, index: number): Partition | Refusal;
  /** Whether a write that the partition is not ready for should wait, instead of being refused. */
  mayAwait(partition: Partition): boolean;
  /** Resolves when the partition's role has changed, or the request has waited long enough. */
  awaitChange(partition: Partition): Promise<unknown>;
  onWriteSettled(write: PartitionWrite): void;
}

/** One partition's batch in a Produce request. Its public fields are that partition's part of the response. */
export class PartitionWrite implements AppendListener {
  errorCode: number = ERROR.NONE;
  errorMessage: string | null = null;
  baseOffset = -1;
  logAppendTimeMs = -1;
  logStartOffset = -1;
  currentLeader: LeaderHint | undefined = undefined;

  private partition: Partition | undefined = undefined;
  /** The batch is checked, and its partition's leadership is passing to or from this node. */
  private awaitsLeader = false;

  constructor(
    private readonly owner: WriteOwner,
    private readonly name: string,
    readonly index: number,
    private batch: Buffer | null,
  ) {}

  /** Appends or refuses the batch. Returns false, with nothing stored, if it must be decompressed or wait first. */
  startAtOnce(): boolean {
    const batch = this.check();
    if (batch && this.needsOpening(batch)) return false;
    if (batch) this.append(batch);
    return !this.awaitsLeader;
  }

  /** Lets the batch outlive the frame that it came in, for `start`. */
  detach(): void {
    this.batch &&= Buffer.from(this.batch);
  }

  async start(): Promise<void> {
    if (!this.awaitsLeader && !this.startAtOnce() && !this.awaitsLeader)
      await this.openAndAppend(this.batch as Buffer);
    while (this.awaitsLeader) {
      await this.owner.awaitChange(this.partition as Partition);
      this.append(this.batch as Buffer);
    }
  }

  onAppended(_token: number, baseOffset: number): void {
    this.baseOffset = baseOffset;
    this.logStartOffset = this.partition?.startOffset ?? -1;
    this.owner.onWriteSettled(this);
  }

  onAppendFailed(_token: number, error: BrokerError): void {
    // The batch is in hand only while `append` runs, when no later write can have passed this one.
    const isInHand = this.batch !== null;
    this.awaitsLeader =
      isInHand && error.code === "LEADER_NOT_READY" && this.owner.mayAwait(this.partition as Partition);
    if (!this.awaitsLeader) this.refuse(error);
  }

  private check(): Buffer | undefined {
    const { batch, owner } = this;
    try {
      const target = owner.findTarget(this.name, this.index);
      if (target instanceof Refusal) throw target;
      if (!batch?.length) throw NO_BATCH;
      checkBatch(batch);
      if (owner.version < FIRST_VERSION_WITH_ZSTD && compressionOf(batch) === "zstd") throw ZSTD_TOO_EARLY;
      this.partition = target;
      return batch;
    } catch (error) {
      this.refuse(error);
      return undefined;
    }
  }

  private async openAndAppend(batch: Buffer): Promise<void> {
    try {
      const recordBytes = await recordBytesOf(batch);
      checkRecords(batch, recordBytes);
      if (this.needsKeys && hasKeylessRecord(batch, recordBytes)) throw KEYLESS;
    } catch (error) {
      return this.refuse(error);
    }
    this.append(batch);
  }

  /** A partition cannot see into a compressed batch to find its keys or its max timestamp. */
  private needsOpening(batch: Buffer): boolean {
    return isCompressed(batch) && (this.needsKeys || lacksMaxTimestamp(batch));
  }

  private get needsKeys(): boolean {
    return this.partition?.topic.settings.cleanupPolicy !== "delete";
  }

  private append(batch: Buffer): void {
    this.awaitsLeader = false;
    // The partition would do it, but the answer needs the time and may be written before `append` returns.
    if (this.partition?.topic.settings.timestampType === "append") {
      this.logAppendTimeMs = Date.now();
      stampAppendTime(batch, this.logAppendTimeMs);
    }
    this.partition?.append(batch, "kafka", this, 0);
    if (!this.awaitsLeader) this.batch = null;
  }

  private refuse(error: unknown): void {
    ({ errorCode: this.errorCode, errorMessage: this.errorMessage } = refusalOf(error));
    this.logAppendTimeMs = -1;
    this.currentLeader = leaderHintFor(this.errorCode, this.partition);
    this.batch = null;
    this.owner.onWriteSettled(this);
  }
}
