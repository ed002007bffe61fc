/** A stretch of a partition that is kept to resolve references. */
import { hasCode } from "../../../common/errors";
import { firstIndexWhere } from "../../../common/search";
import { baseOffsetOf, batchesIn, endOffsetOf } from "../../../records/batch-header";
import { cursorOver, isCompressed } from "../../../records/read-records";
import { RecordCursor } from "../../../records/record-cursor";
import type { Partition } from "../../../topics/types";

const READ_BYTES = 64 * 1024;
/** The rest of a read that expands further is left for another. */
const MAX_OPENED_BYTES = 1024 * 1024;
const CHUNK_OVERHEAD_BYTES = 2_048;
const RECORD_OVERHEAD_BYTES = 32;

/** Every record from `from` and below `to` is in `run`. */
export interface Read {
  readonly from: number;
  readonly to: number;
  readonly run?: Buffer;
}

/** On the partition's leader. */
export async function readAround(partition: Partition, offset: number): Promise<Read> {
  const { startOffset, highWatermark } = partition;
  const lost = { from: offset, to: offset + 1 };
  if (offset < startOffset) return { from: 0, to: startOffset };
  if (offset >= highWatermark) return lost;
  try {
    const run = await partition.read(offset, READ_BYTES);
    const to = endOffsetOf([...batchesIn(run)].at(-1) as Buffer);
    return { from: Math.max(startOffset, Math.min(offset, baseOffsetOf(run))), to, run };
  } catch (error) {
    // With no other replica to repair it from, waiting would only stop the session for good.
    if (hasCode(error, "DATA_DAMAGED") && partition.replicaState.replicas.length === 1) return lost;
    throw error;
  }
}

export class Chunk {
  sizeBytes = CHUNK_OVERHEAD_BYTES;
  private readonly offsets: number[] = [];
  private readonly timestamps: number[] = [];
  private readonly positions: number[] = [];
  private readonly buffers: Buffer[] = [];

  constructor(
    public from: number,
    public to: number,
  ) {}

  static async open({ from, to, run }: Read): Promise<Chunk> {
    const chunk = new Chunk(from, to);
    chunk.sizeBytes += run?.length ?? 0;
    for (const batch of run ? batchesIn(run) : []) {
      if (chunk.offsets.length > 0 && chunk.isFull) {
        chunk.to = baseOffsetOf(batch);
        break;
      }
      const cursor = isCompressed(batch) ? await cursorOver(batch) : new RecordCursor(batch);
      if (cursor.bytes !== batch) chunk.sizeBytes += cursor.bytes.length;
      while (cursor.next()) chunk.add(cursor);
    }
    return chunk;
  }

  /** A new cursor, or undefined if the partition no longer has the record. */
  recordAt(offset: number): RecordCursor | undefined {
    const { offsets } = this;
    const index = firstIndexWhere(offsets.length, (each) => (offsets[each] as number) >= offset);
    if (offsets[index] !== offset) return undefined;
    const [bytes, position] = [this.buffers[index] as Buffer, this.positions[index] as number];
    return RecordCursor.loose().standOn(bytes, position, offset, this.timestamps[index] as number);
  }

  /** Takes the record at `to`, and returns the bytes that this adds. The record keeps all of its memory alive. */
  extend(record: RecordCursor): number {
    const before = this.sizeBytes;
    const { buffer } = record.bytes;
    if (buffer !== this.buffers.at(-1)?.buffer) this.sizeBytes += buffer.byteLength;
    this.add(record);
    this.to++;
    return this.sizeBytes - before;
  }

  get isFull(): boolean {
    return this.sizeBytes > MAX_OPENED_BYTES;
  }

  private add({ offset, timestamp, recordStart, bytes }: RecordCursor): void {
    this.offsets.push(offset);
    this.timestamps.push(timestamp);
    this.positions.push(recordStart);
    this.buffers.push(bytes);
    this.sizeBytes += RECORD_OVERHEAD_BYTES;
  }
}
