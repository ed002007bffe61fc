import type { BrokerError } from "../../../common/errors";
import { BATCH_HEADER_BYTES, isTransactional, stampAppendTime } from "../../../records/batch-header";
import { checkBatch, checkRecords, hasKeylessRecord, lacksMaxTimestamp } from "../../../records/check-batch";
import { compressionOf } from "../../../records/compression";
import { isCompressed, recordBytesOf } from "../../../records/read-records";
import type { AppendListener, Partition } from "../../../topics/types";
import { ERROR, Refusal, refusalOf } from "../errors";
import { type LeaderHint, leaderHintFor } from "../leader-epochs";
import type { Admission } from "../transactions/write-gate";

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
  admit(partition: Partition, batch: Buffer): Admission | Promise<Admission>;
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
  /** Of a batch that opens a transaction in its partition. */
  private admission: Admission | Promise<Admission> | undefined = undefined;
  /** The batch is checked, and its partition's leadership is passing to or from this node. */
  private awaitsLeader = false;

  constructor(
    private readonly owner: WriteOwner,
    private readonly name: string,
    readonly index: number,
    private batch: Buffer | null,
  ) {}

  get transactionNumber(): number | undefined {
    return typeof this.admission === "number" ? this.admission : undefined;
  }

  /** Appends or refuses the batch. Returns false, with nothing stored, if it must be decompressed or wait first. */
  startAtOnce(): boolean {
    const batch = this.check();
    if (batch && (this.admission instanceof Promise || this.needsOpening(batch))) return false;
    if (batch) this.append(batch);
    return !this.awaitsLeader;
  }

  /** Lets the batch outlive the frame that it came in, for `start`. */
  detach(): void {
    this.batch &&= Buffer.from(this.batch);
  }

  /** Before `start`, so that the transactional batches of one request wait for their coordinator together. */
  askAhead(): void {
    const { batch } = this;
    if (!batch || batch.length < BATCH_HEADER_BYTES || !isTransactional(batch) || this.awaitsLeader) return;
    const target = this.owner.findTarget(this.name, this.index);
    if (!(target instanceof Refusal)) this.ask(target, batch);
  }

  async start(): Promise<void> {
    if (this.admission instanceof Promise) this.admission = await this.admission;
    if (!this.awaitsLeader && !this.startAtOnce() && !this.awaitsLeader) {
      if (this.admission instanceof Promise) return this.start();
      await this.openAndAppend(this.batch as Buffer);
    }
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
      if (isTransactional(batch)) this.ask(target, batch);
      if (this.admission instanceof Refusal) throw this.admission;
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

  private ask(partition: Partition, batch: Buffer): void {
    const mayLead = partition.role !== "other" || this.owner.mayAwait(partition);
    if (mayLead && !partition.joinsTransaction(batch)) this.admission ??= this.owner.admit(partition, batch);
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
