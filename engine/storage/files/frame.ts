/**
 * A frame, the unit of every log file. Little-endian; ids, offsets and times are float64.
 *
 *    0 uint32 size of the whole frame     10 uint16 stamp count
 *    4 uint32 checksum                    12 uint32 target count
 *    8 uint16 type                        16 when the broker first appended the payload
 *   24 stamps, 20 bytes each:  group, uint32 epoch, sequence
 *      targets, 24 bytes each: log id, base offset, time ceiling (in the shared log only)
 *      the payload
 *
 * A frame with several targets has a stamp for each, in the same order. A reader gives its copy of the batch that
 * target's offset and epoch.
 *
 * The checksum is the CRC-32C of byte 8 onward, XOR the file's salt. For a batch it ends after the batch's
 * own CRC, which covers the rest, so that no byte is summed twice. The salt keeps a frame that a user stored
 * inside a message from passing for a real one when a scan looks for the end of a damaged stretch.
 */
import { crc32c } from "../../common/checksum";
import {
  BATCH,
  BATCH_HEADER_BYTES,
  batchSize,
  hasValidChecksum,
  leaderEpochOf,
} from "../../records/batch-header";
import type { Stamp } from "../types";

export const FrameType = {
  batch: 1,
  /** In the shared log: a batch that collection moved or compaction replaced. */
  batchCopy: 2,
  /** In the shared log: a log's start and end, and what was cut from it. */
  bounds: 3,
  /** The types from here on belong to the catalog. */
  topic: 16,
  topicDeleted: 17,
  spans: 18,
  offsetCeiling: 19,
  producers: 20,
  counters: 21,
  applying: 22,
  transactions: 23,
  abortedPage: 24,
} as const;

const LAST_FRAME_TYPE = Math.max(...Object.values(FrameType));

export const FRAME_HEADER_BYTES = 24;
const STAMP_BYTES = 20;
const TARGET_BYTES = 24;
export const MAX_STAMPS = 0xffff;
const CHECKED_FROM = 8;

/** Where a batch in the shared log belongs. */
export interface Target {
  readonly logId: number;
  readonly baseOffset: number;
  readonly timeCeiling: number;
}

export interface FrameContent {
  readonly type: number;
  readonly appendedAt: number;
  readonly stamps: readonly Stamp[];
  readonly targets: readonly Target[];
  readonly payload: Uint8Array;
}

export const NONE: readonly never[] = [];

export const frameOverhead = (stampCount: number, targetCount: number): number =>
  FRAME_HEADER_BYTES + stampCount * STAMP_BYTES + targetCount * TARGET_BYTES;

export const frameSizeOf = (content: FrameContent): number =>
  frameOverhead(content.stamps.length, content.targets.length) + content.payload.length;

/** A movable view of the frames in one buffer: set `at`, then read or write the frame there. */
export class Frame {
  at = 0;
  private readonly view: DataView;
  private readonly memory: ArrayBufferLike;
  private readonly origin: number;

  constructor(readonly bytes: Buffer) {
    this.memory = bytes.buffer;
    this.origin = bytes.byteOffset;
    this.view = new DataView(this.memory, this.origin, bytes.length);
  }

  get size(): number {
    return this.view.getUint32(this.at, true);
  }
  get type(): number {
    return this.view.getUint16(this.at + 8, true);
  }
  get holdsBatch(): boolean {
    return this.type <= FrameType.batchCopy;
  }
  get stampCount(): number {
    return this.view.getUint16(this.at + 10, true);
  }
  get targetCount(): number {
    return this.view.getUint32(this.at + 12, true);
  }
  get appendedAt(): number {
    return this.view.getFloat64(this.at + 16, true);
  }
  get payloadAt(): number {
    return this.at + frameOverhead(this.stampCount, this.targetCount);
  }
  get payloadSize(): number {
    return this.at + this.size - this.payloadAt;
  }
  get payload(): Buffer {
    return this.bytes.subarray(this.payloadAt, this.at + this.size);
  }

  stamp(index: number): Stamp {
    const at = this.at + frameOverhead(index, 0);
    return {
      group: this.view.getFloat64(at, true),
      epoch: this.view.getUint32(at + 8, true),
      sequence: this.view.getFloat64(at + 12, true),
    };
  }

  /** The leader epoch that the batch has for one of its targets. */
  epochOf(index: number): number {
    if (this.stampCount <= 1) return leaderEpochOf(this.bytes, this.payloadAt);
    return this.view.getUint32(this.at + frameOverhead(index, 0) + 8, true);
  }

  /** -1 if the log is none of them. */
  indexOfTarget(logId: number): number {
    const { view, targetCount } = this;
    const first = this.at + frameOverhead(this.stampCount, 0);
    for (let index = 0; index < targetCount; index++) {
      if (view.getFloat64(first + index * TARGET_BYTES, true) === logId) return index;
    }
    return -1;
  }

  target(index: number): Target {
    const at = this.at + frameOverhead(this.stampCount, index);
    return {
      logId: this.view.getFloat64(at, true),
      baseOffset: this.view.getFloat64(at + 8, true),
      timeCeiling: this.view.getFloat64(at + 16, true),
    };
  }

  /** Whether the fixed header, which must be in the buffer, could be a frame's. */
  isPlausible(): boolean {
    if (this.type === 0 || this.type > LAST_FRAME_TYPE) return false;
    return this.payloadSize >= (this.holdsBatch ? BATCH_HEADER_BYTES : 0);
  }

  /** The salt that makes the checksum of a plausible frame, wholly in the buffer, come out right. */
  impliedSalt(): number {
    return (this.checksum() ^ this.view.getUint32(this.at + 4, true)) >>> 0;
  }

  /** Checks all but the body of a batch. `end` is where the buffer's content ends. */
  hasValidHeader(salt: number, end: number): boolean {
    if (this.at + FRAME_HEADER_BYTES > end || this.at + this.size > end || !this.isPlausible()) return false;
    if (this.holdsBatch && batchSize(this.bytes, this.payloadAt) !== this.payloadSize) return false;
    return this.impliedSalt() === salt;
  }

  hasValidBody(): boolean {
    return !this.holdsBatch || hasValidChecksum(this.bytes, this.payloadAt, this.payloadSize);
  }

  /** Writes all but the checksum, so that the caller can still place the batch before `seal`. */
  write(content: FrameContent): void {
    const { view } = this;
    view.setUint32(this.at, frameSizeOf(content), true);
    view.setUint16(this.at + 8, content.type, true);
    view.setUint16(this.at + 10, content.stamps.length, true);
    view.setUint32(this.at + 12, content.targets.length, true);
    view.setFloat64(this.at + 16, content.appendedAt, true);
    let at = this.at + FRAME_HEADER_BYTES;
    for (const stamp of content.stamps) {
      view.setFloat64(at, stamp.group, true);
      view.setUint32(at + 8, stamp.epoch, true);
      view.setFloat64(at + 12, stamp.sequence, true);
      at += STAMP_BYTES;
    }
    for (const target of content.targets) {
      view.setFloat64(at, target.logId, true);
      view.setFloat64(at + 8, target.baseOffset, true);
      view.setFloat64(at + 16, target.timeCeiling, true);
      at += TARGET_BYTES;
    }
    this.bytes.set(content.payload, at);
  }

  seal(salt: number): void {
    this.view.setUint32(this.at + 4, (this.checksum() ^ salt) >>> 0, true);
  }

  private checksum(): number {
    const end = this.holdsBatch ? this.payloadAt + BATCH.attributes : this.at + this.size;
    const start = this.at + CHECKED_FROM;
    return crc32c(new Uint8Array(this.memory, this.origin + start, end - start));
  }
}
