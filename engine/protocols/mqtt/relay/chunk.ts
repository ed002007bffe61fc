/** A stretch of a partition that is kept to resolve references. */
import { hasCode } from "../../../common/errors";
import { firstIndexWhere } from "../../../common/search";
import { baseOffsetOf, batchesIn, endOffsetOf } from "../../../records/batch-header";
import { readableCursorOver } from "../../../records/read-records";
import { RecordCursor } from "../../../records/record-cursor";
import type { Partition } from "../../../topics/types";

const READ_BYTES = 64 * 1024;
/** The rest of a read that expands further is left for another. */
const MAX_OPENED_BYTES = 1024 * 1024;
const CHUNK_OVERHEAD_BYTES = 2_048;
const RECORD_OVERHEAD_BYTES = 32;

const found = RecordCursor.loose();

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
      const cursor = await readableCursorOver(batch);
      // The relay could not open it either, so nothing refers to it.
      if (!cursor) continue;
      if (cursor.bytes !== batch) chunk.sizeBytes += cursor.bytes.length;
      while (cursor.next()) chunk.add(cursor);
    }
    return chunk;
  }

  /** A shared cursor, or undefined if the partition no longer has the record. */
  recordAt(offset: number): RecordCursor | undefined {
    const { offsets } = this;
    // Offsets have gaps only after compaction.
    let index = offset - (offsets[0] ?? 0);
    if (offsets[index] !== offset)
      index = firstIndexWhere(offsets.length, (each) => (offsets[each] as number) >= offset);
    if (offsets[index] !== offset) return undefined;
    const bytes = this.buffers[index] as Buffer;
    return found.standOn(bytes, this.positions[index] as number, offset, this.timestamps[index] as number);
  }

  /** Takes the record at `to`, and returns the bytes that this adds. The record keeps all of its memory alive. */
  extend(record: RecordCursor): number {
    const before = this.sizeBytes;
    const { bytes } = record;
    const last = this.buffers.at(-1);
    if (bytes !== last && bytes.buffer !== last?.buffer) this.sizeBytes += bytes.buffer.byteLength;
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
