import type { Writable } from "node:stream";
import { borrowBuffer, giveBack } from "../../common/buffer-pool";
import { BrokerError } from "../../common/errors";
import { BODY_AT, KIND_AT, MAX_FRAME_BYTES } from "./frames";

const CHUNK_BYTES = 256 * 1024;
const NOTHING: Buffer = Buffer.alloc(0);

export function checkFrameBody(bodyBytes: number): void {
  if (BODY_AT + bodyBytes <= MAX_FRAME_BYTES) return;
  throw new BrokerError(
    "MESSAGE_TOO_LARGE",
    `${bodyBytes} bytes are more than one node may send another at once`,
  );
}

/** Frames that wait to be written, packed into pooled chunks. An empty one holds no memory. */
export class Outbox {
  /** Where the frame last begun lies. */
  chunk = NOTHING;

  private end = 0;
  private filled: Buffer[] = [];

  get isEmpty(): boolean {
    return this.end === 0;
  }

  /** Returns where in `chunk` the caller must write the body. */
  begin(kind: number, bodyBytes: number): number {
    checkFrameBody(bodyBytes);
    const size = BODY_AT + bodyBytes;
    if (this.end + size > this.chunk.length) {
      this.closeChunk();
      this.chunk = borrowBuffer(Math.max(CHUNK_BYTES, size));
    }
    const at = this.end;
    this.end += size;
    this.chunk.writeUInt32BE(size, at);
    this.chunk[at + KIND_AT] = kind;
    return at + BODY_AT;
  }

  add(kind: number, body: Buffer = NOTHING): void {
    const at = this.begin(kind, body.length);
    this.chunk.set(body, at);
  }

  /** In one vectored write. It must not be empty. */
  writeTo(socket: Writable, onWritten?: () => void): void {
    this.closeChunk();
    const chunks = this.filled;
    this.filled = [];
    socket.cork();
    for (let i = 0; i < chunks.length - 1; i++) socket.write(chunks[i]);
    socket.write(chunks.at(-1), (error) => {
      if (error) return;
      for (const chunk of chunks) giveBack(chunk);
      onWritten?.();
    });
    socket.uncork();
  }

  private closeChunk(): void {
    if (this.end > 0) this.filled.push(this.chunk.subarray(0, this.end));
    this.chunk = NOTHING;
    this.end = 0;
  }
}
