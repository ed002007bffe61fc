import { borrowBuffer, giveBack } from "../../common/buffer-pool";
import { placeBatch } from "../../records/batch-header";
import type { Backlog } from "./backlog";
import { Frame, type FrameContent, FrameType, frameSizeOf } from "./frame";
import type { FrameFile } from "./frame-file";

const MIN_CHUNK_BYTES = 64 * 1024;
const MAX_CHUNK_BYTES = 1024 * 1024;

/** An empty one only opens its file. */
interface Chunk {
  readonly file: FrameFile;
  readonly frame: Frame;
  length: number;
  ticket: number;
  endMark: number;
}

/** Frames for one write to one file. `ticket` and `endMark` are those of the last. */
export interface FrameRun {
  readonly file: FrameFile;
  readonly parts: readonly Buffer[];
  readonly bytes: number;
  readonly ticket: number;
  readonly endMark: number;
}

/** Encoded frames that wait to be written, counted in the node's backlog. */
export class PendingFrames {
  bytes = 0;
  private chunks: Chunk[] = [];

  constructor(private readonly backlog: Backlog) {}

  get isEmpty(): boolean {
    return this.chunks.length === 0;
  }

  open(file: FrameFile, ticket: number): void {
    this.addChunk(file, 0).ticket = ticket;
  }

  /** `file` is the one last opened. With `baseOffset`, the copy of the batch is placed there. */
  add(file: FrameFile, content: FrameContent, ticket: number, endMark: number, baseOffset?: number): void {
    const size = frameSizeOf(content);
    let chunk = this.chunks[this.chunks.length - 1];
    if (!chunk || chunk.length + size > chunk.frame.bytes.length) chunk = this.addChunk(file, size);
    const { frame } = chunk;
    frame.at = chunk.length;
    frame.write(content);
    if (baseOffset !== undefined) {
      placeBatch(frame.bytes, frame.payloadAt, baseOffset, content.stamps[0]?.epoch ?? 0);
    }
    frame.seal(file.salt);
    chunk.length += size;
    chunk.ticket = ticket;
    chunk.endMark = endMark;
    file.size += size;
    this.bytes += size;
    this.backlog.add(size);
    if (content.type === FrameType.batch) this.backlog.producedBatches++;
  }

  /** All that waits for the oldest file. It stays counted until `release`. */
  take(): FrameRun {
    const { file } = this.chunks[0] as Chunk;
    const others = this.chunks.findIndex((chunk) => chunk.file !== file);
    const chunks = this.chunks.splice(0, others < 0 ? this.chunks.length : others);
    const { ticket, endMark } = chunks[chunks.length - 1] as Chunk;
    const parts = chunks.map(({ frame, length }) => frame.bytes.subarray(0, length));
    return { file, parts, bytes: parts.reduce((sum, part) => sum + part.length, 0), ticket, endMark };
  }

  release(run: FrameRun): void {
    for (const part of run.parts) giveBack(part);
    this.uncount(Math.min(run.bytes, this.bytes));
  }

  discard(): void {
    this.chunks = [];
    this.uncount(this.bytes);
  }

  private uncount(bytes: number): void {
    this.bytes -= bytes;
    this.backlog.remove(bytes);
  }

  private addChunk(file: FrameFile, minBytes: number): Chunk {
    // Powers of two, so that the pool has few sizes to keep.
    const wantedBytes = Math.max(MIN_CHUNK_BYTES, minBytes, Math.min(this.bytes, MAX_CHUNK_BYTES));
    const frame = new Frame(borrowBuffer(2 ** Math.ceil(Math.log2(wantedBytes))));
    const chunk = { file, frame, length: 0, ticket: 0, endMark: file.endMark };
    this.chunks.push(chunk);
    return chunk;
  }
}
