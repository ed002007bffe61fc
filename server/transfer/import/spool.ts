import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BrokerError, hasCode } from "../../../engine/common/errors";
import { lineError } from "./row";

const MAX_UPLOAD_BYTES = 4 * 1024 ** 3;
const CHUNK_BYTES = 64 * 1024;
const ENCODING_BY_MARK: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

export const encodingOf = (start: Buffer): string => ENCODING_BY_MARK[start.toString("hex", 0, 2)] ?? "utf-8";

export function checkUploadSize(sizeBytes: number, maxBytes = MAX_UPLOAD_BYTES): void {
  if (sizeBytes <= maxBytes) return;
  throw new BrokerError(
    "MESSAGE_TOO_LARGE",
    `Nothing was imported: the file is over ${maxBytes} bytes. Split it.`,
  );
}

/** An upload kept on disk, to be read more than once. It has no name, so not even a crash leaves it behind. */
export class Spool {
  private constructor(private readonly file: FileHandle) {}

  static async receive(upload: AsyncIterable<Uint8Array>, maxBytes = MAX_UPLOAD_BYTES): Promise<Spool> {
    const path = join(tmpdir(), `braidmq-import-${randomUUID()}`);
    const file = await open(path, "wx+", 0o600);
    try {
      await unlink(path);
      let sizeBytes = 0;
      for await (const chunk of upload) {
        sizeBytes += chunk.length;
        checkUploadSize(sizeBytes, maxBytes);
        await file.appendFile(chunk);
      }
      return new Spool(file);
    } catch (error) {
      await file.close();
      if (!hasCode(error, "ENOSPC")) throw error;
      throw new BrokerError("DISK_FULL", `Nothing was imported: ${tmpdir()} has no room for the file`);
    }
  }

  /** The whole file in pieces, without its byte-order mark. Bytes that are not text are refused. */
  async *text(): AsyncGenerator<string> {
    const { buffer: mark } = await this.file.read(Buffer.alloc(2), 0, 2, 0);
    const decoder = new TextDecoder(encodingOf(mark), { fatal: true });
    try {
      for await (const chunk of this.chunks()) yield decoder.decode(chunk, { stream: true });
      decoder.decode();
    } catch (error) {
      if (!hasCode(error, "ERR_ENCODING_INVALID_ENCODED_DATA")) throw error;
      const problem = `the text is not valid ${decoder.encoding.toUpperCase()}. Save the file as UTF-8.`;
      throw lineError(await this.firstUndecodableLine(decoder.encoding), problem);
    }
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private async *chunks(): AsyncGenerator<Buffer> {
    const readAt = (position: number) => this.file.read(Buffer.allocUnsafe(CHUNK_BYTES), { position });
    for (let position = 0, next = readAt(0); ; ) {
      const { buffer, bytesRead } = await next;
      if (bytesRead === 0) return;
      position += bytesRead;
      // Read while this one is parsed. A failure surfaces where it is awaited.
      next = readAt(position);
      next.catch(() => {});
      yield buffer.subarray(0, bytesRead);
    }
  }

  /** A decoder does not say where it failed, so the file is fed to another, up to one line feed at a time. */
  private async firstUndecodableLine(encoding: string): Promise<number> {
    const decoder = new TextDecoder(encoding, { fatal: true });
    const lineFeed = Buffer.from(encoding === "utf-8" ? [10] : encoding === "utf-16le" ? [10, 0] : [0, 10]);
    let line = 1;
    for await (const chunk of this.chunks()) {
      for (let start = 0, end = 0; start < chunk.length; start = end) {
        const found = chunk.indexOf(lineFeed, start);
        end = found < 0 ? chunk.length : found + lineFeed.length;
        try {
          if (decoder.decode(chunk.subarray(start, end), { stream: true }).endsWith("\n")) line++;
        } catch {
          return line;
        }
      }
    }
    return line;
  }
}
