import { FRAME_HEADER_BYTES, Frame } from "./frame";
import { FILE_HEADER_BYTES, type FrameFile, nothingIfLost } from "./frame-file";

const BLOCK_BYTES = 1024 * 1024;
const SECTOR_BYTES = 512;
/** Above any real frame, so that a damaged size field cannot cause a huge allocation. */
const MAX_FRAME_BYTES = 256 * 1024 * 1024;

export interface ScanOptions {
  readonly from?: number;
  readonly to?: number;
  /** Bodies above the synced position are always checked. */
  readonly checkBodies?: boolean;
  /** Called for each stretch that is stepped over, after it has been reported. */
  readonly onDamage?: (start: number, end: number) => void;
}

/**
 * Walks the valid frames of a file, with no promise for each:
 *
 *     while (scan.next() || (await scan.refill())) use(scan.frame, scan.position);
 *
 * It steps over damage and stops at a torn tail. `frame` is good until the next `refill`.
 */
export class FrameScan {
  frame = new Frame(Buffer.alloc(0));
  /** Of the current frame. */
  position = 0;
  /** Where the next frame starts; after the scan, where the file's content ends. */
  end: number;
  private readonly limit: number;
  private bufferPosition = 0;
  private bufferedBytes = 0;

  constructor(
    private readonly file: FrameFile,
    private readonly options: ScanOptions = {},
  ) {
    this.end = options.from ?? FILE_HEADER_BYTES;
    this.limit = options.to ?? file.written;
  }

  next(): boolean {
    const { frame } = this;
    frame.at = this.end - this.bufferPosition;
    if (!frame.hasValidHeader(this.file.salt, this.bufferedBytes)) return false;
    if ((this.options.checkBodies || this.end >= this.file.synced) && !frame.hasValidBody()) return false;
    this.position = this.end;
    this.end += frame.size;
    return true;
  }

  async refill(): Promise<boolean> {
    while (this.end < this.limit) {
      const start = this.end;
      await this.loadFrameAt(start);
      if (this.next()) return true;
      const wasSynced = start < this.file.synced;
      const searchLimit = wasSynced ? Math.min(this.file.synced, this.limit) : this.limit;
      if (!wasSynced && (await this.hasZeroSector(start, start + 1))) return false;
      const resume = await this.findFrame(start, searchLimit, (salt) => salt === this.file.salt);
      // A lost write leaves zeros or a short file. Anything else, with frames after it, is damage.
      if (!wasSynced && (resume === this.limit || (await this.hasZeroSector(start, resume)))) return false;
      this.file.damagedAt(start);
      this.options.onDamage?.(start, resume);
      this.end = resume;
      this.bufferedBytes = 0;
      this.bufferPosition = resume;
    }
    return false;
  }

  /** For a file whose header is lost: the salt that two frames agree on, or else that of the first. */
  async guessSalt(): Promise<number | undefined> {
    const seen = new Set<number>();
    let agreed: number | undefined;
    await this.findFrame(FILE_HEADER_BYTES - 1, this.limit, (salt) => {
      if (seen.has(salt)) agreed = salt;
      seen.add(salt);
      return agreed !== undefined;
    });
    return agreed ?? [...seen][0];
  }

  /** The first position after `start` that holds a frame whose salt is accepted, or else `limit`. */
  private async findFrame(start: number, limit: number, accepts: (salt: number) => boolean): Promise<number> {
    for (let position = start + 1; position + FRAME_HEADER_BYTES <= limit; position++) {
      if (!this.holds(position, FRAME_HEADER_BYTES)) await this.load(position, BLOCK_BYTES);
      if (!this.holds(position, FRAME_HEADER_BYTES)) break;
      if (!this.couldStartFrame(position)) continue;
      if (!this.holds(position, this.frame.size)) await this.loadFrameAt(position);
      if (!this.holds(position, this.frame.size)) continue;
      const salt = this.frame.impliedSalt();
      if (this.frame.hasValidHeader(salt, this.bufferedBytes) && accepts(salt)) return position;
    }
    return limit;
  }

  /** Whether a sector that begins in the range, or the rest of the first one, is all zeros. */
  private async hasZeroSector(start: number, end: number): Promise<boolean> {
    for (let from = start; from < end; ) {
      const to = Math.min(this.limit, from - (from % SECTOR_BYTES) + SECTOR_BYTES);
      if (!this.holds(from, to - from)) await this.load(from, BLOCK_BYTES);
      const sector = this.frame.bytes.subarray(from - this.bufferPosition, to - this.bufferPosition);
      if (sector.every((byte) => byte === 0)) return true;
      from = to;
    }
    return false;
  }

  private couldStartFrame(position: number): boolean {
    const { frame } = this;
    frame.at = position - this.bufferPosition;
    return frame.isPlausible() && frame.size <= Math.min(MAX_FRAME_BYTES, this.limit - position);
  }

  private holds(position: number, bytes: number): boolean {
    return position >= this.bufferPosition && position + bytes <= this.bufferPosition + this.bufferedBytes;
  }

  private async loadFrameAt(position: number): Promise<void> {
    await this.load(position, BLOCK_BYTES);
    if (!this.holds(position, FRAME_HEADER_BYTES) || !this.couldStartFrame(position)) return;
    if (!this.holds(position, this.frame.size)) await this.load(position, this.frame.size + BLOCK_BYTES);
  }

  private async load(position: number, maxBytes: number): Promise<void> {
    const bytes = Math.min(maxBytes, this.limit - position);
    if (this.frame.bytes.length < bytes) this.frame = new Frame(Buffer.allocUnsafeSlow(bytes));
    this.frame.at = 0;
    this.bufferPosition = position;
    const reading = this.file.handle.read(this.frame.bytes.subarray(0, bytes), position);
    // Above the synced position, reading nothing would pass for a torn tail.
    this.bufferedBytes = await (position < this.file.synced ? reading.catch(nothingIfLost) : reading);
  }
}
