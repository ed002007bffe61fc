import { Frame, type FrameContent, frameSizeOf } from "./frame";
import { FILE_HEADER_BYTES, type FrameFile } from "./frame-file";

const BUFFER_BYTES = 256 * 1024;
/** Syncing as it goes keeps one huge sync from stalling the producers' small ones. */
const SYNC_EVERY_BYTES = 1024 * 1024;

/** Writes a whole file in the background, under a temporary name that nothing reads. */
export class FileBuilder {
  private frame = new Frame(Buffer.allocUnsafeSlow(BUFFER_BYTES));

  constructor(readonly file: FrameFile) {
    file.handle.create();
  }

  /** Returns the frame's position. Only a full buffer makes it wait. */
  async add(content: FrameContent): Promise<number> {
    const { file } = this;
    const size = frameSizeOf(content);
    if (file.size - file.written + size > this.frame.bytes.length) await this.flush();
    if (size > this.frame.bytes.length) this.frame = new Frame(Buffer.allocUnsafeSlow(size));
    this.frame.at = file.size - file.written;
    this.frame.write(content);
    this.frame.seal(file.salt);
    file.size += size;
    return file.size - size;
  }

  async finish(): Promise<void> {
    const { file } = this;
    await this.flush();
    file.endAt(file.size);
    file.allocated = Math.max(FILE_HEADER_BYTES, file.size);
    file.writeHeader();
    await file.handle.sync();
  }

  private async flush(): Promise<void> {
    const { file } = this;
    await file.handle.write([this.frame.bytes.subarray(0, file.size - file.written)], file.written);
    file.written = file.size;
    if (file.written - file.synced < SYNC_EVERY_BYTES) return;
    await file.handle.sync();
    file.synced = file.written;
  }
}
