import type { Socket } from "node:net";

/**
 * Looks at the start of a connection. Whoever awaits a call runs before the socket's next read, so the socket can
 * then be handed on with nothing missed, not even its end. A call on a socket that closes never settles.
 */
export class FirstBytes {
  private bytes: Buffer = Buffer.alloc(0);

  constructor(private readonly socket: Socket) {}

  /** Gives all that has come, once that is at least `sizeBytes`. */
  async peek(sizeBytes: number): Promise<Buffer> {
    if (this.bytes.length >= sizeBytes) return this.bytes;
    const chunks = [this.bytes];
    let length = this.bytes.length;
    await new Promise<void>((resolve) => {
      const onData = (chunk: Buffer): void => {
        chunks.push(chunk);
        length += chunk.length;
        if (length < sizeBytes) return;
        this.socket.pause().off("data", onData);
        resolve();
      };
      this.socket.on("data", onData).resume();
    });
    this.bytes = Buffer.concat(chunks);
    return this.bytes;
  }

  skip(sizeBytes: number): void {
    this.bytes = this.bytes.subarray(sizeBytes);
  }

  /** Leaves what was not skipped for the socket's next reader. */
  putBack(): void {
    if (this.bytes.length > 0) this.socket.unshift(this.bytes);
  }
}
