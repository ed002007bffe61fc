import type { BrokerError } from "../../../common/errors";
import { checkBatch, checkRecords, hasKeylessRecord, lacksMaxTimestamp } from "../../../records/check-batch";
import { compressionOf } from "../../../records/compression";
import { isCompressed, recordBytesOf } from "../../../records/read-records";
import type { AppendListener, Partition } from "../../../topics/types";
import { ERROR, Refusal, refusalOf } from "../errors";

const FIRST_VERSION_WITH_ZSTD = 7;
const NO_BATCH = new Refusal(ERROR.INVALID_RECORD, "The request has no batch for this partition");
const ZSTD_TOO_EARLY = new Refusal(
  ERROR.UNSUPPORTED_COMPRESSION_TYPE,
  "zstd needs Produce version 7 or later",
);
const KEYLESS = new Refusal(ERROR.INVALID_RECORD, "A compacted topic takes only records with a key");

export interface WriteOwner {
  onWriteSettled(write: PartitionWrite): void;
}

/** One partition's batch in a Produce request. Its public fields are that partition's part of the response. */
export class PartitionWrite implements AppendListener {
  errorCode: number = ERROR.NONE;
  errorMessage: string | null = null;
  baseOffset = -1;
  logStartOffset = -1;

  private partition: Partition | undefined = undefined;
  /** Set from a passed check until the append. */
  private batch: Buffer | undefined = undefined;

  constructor(
    readonly index: number,
    private readonly owner: WriteOwner,
  ) {}

  /** Either refuses the batch or readies it for `append`. */
  check(target: Partition | Refusal, batch: Buffer | null, version: number): void {
    try {
      if (target instanceof Refusal) throw target;
      if (!batch) throw NO_BATCH;
      checkBatch(batch);
      if (version < FIRST_VERSION_WITH_ZSTD && compressionOf(batch) === "zstd") throw ZSTD_TOO_EARLY;
      this.partition = target;
      this.batch = batch;
    } catch (error) {
      this.refuse(error);
    }
  }

  /** Whether the batch is compressed, and its topic needs keys or its header a max timestamp. */
  get needsOpening(): boolean {
    const { batch } = this;
    return batch !== undefined && isCompressed(batch) && (this.needsKeys || lacksMaxTimestamp(batch));
  }

  private get needsKeys(): boolean {
    return this.partition?.topic.settings.cleanupPolicy !== "delete";
  }

  /** Lets the batch outlive the frame that it came in. */
  detach(): void {
    this.batch &&= Buffer.from(this.batch);
  }

  async openAndCheck(): Promise<void> {
    if (!this.batch || !this.needsOpening) return;
    try {
      const recordBytes = await recordBytesOf(this.batch);
      checkRecords(this.batch, recordBytes);
      if (this.needsKeys && hasKeylessRecord(this.batch, recordBytes)) throw KEYLESS;
    } catch (error) {
      this.refuse(error);
    }
  }

  append(): void {
    const { batch } = this;
    this.batch = undefined;
    if (batch) this.partition?.append(batch, "kafka", this, 0);
  }

  onAppended(_token: number, baseOffset: number): void {
    this.baseOffset = baseOffset;
    this.logStartOffset = this.partition?.startOffset ?? -1;
    this.owner.onWriteSettled(this);
  }

  onAppendFailed(_token: number, error: BrokerError): void {
    this.refuse(error);
  }

  private refuse(error: unknown): void {
    ({ errorCode: this.errorCode, errorMessage: this.errorMessage } = refusalOf(error));
    this.batch = undefined;
    this.owner.onWriteSettled(this);
  }
}
