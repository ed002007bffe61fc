import fs from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { BLOCK_BYTES } from "./direct-write";
import type { Disk } from "./disk";
import { FREE_STEP_BYTES, freeGradually } from "./gradual-free";
import type { OpenFile, OpenFiles } from "./open-files";

const read = promisify(fs.read);

/** The file was deleted or replaced under a reader, who should look its data up again. */
export class FileRetired extends Error {}

/** The start of a file, which the disk lacks. */
export interface RemotePart {
  readonly below: number;
  read(into: Uint8Array, position: number): Promise<number>;
}

/** Reads a file even after it was deleted or replaced, until it is closed. */
export interface PinnedFile {
  read(into: Uint8Array, position: number): Promise<number>;
  close(): void;
}

/** A file that opens when it is used. */
export class DiskFile implements OpenFile {
  retired = false;
  remote: RemotePart | undefined = undefined;
  private fd: number | undefined;
  private callsInFlight = 0;
  private pins = 0;
  private isNameless = false;
  usedLately = false;
  private readonly disk: Disk;

  constructor(
    private readonly openFiles: OpenFiles,
    public path: string,
  ) {
    this.disk = openFiles.disk;
  }

  get isInUse(): boolean {
    return this.callsInFlight > 0 || (this.retired && this.pins > 0);
  }

  create(): void {
    this.close();
    this.adopt(this.disk.create(this.path));
  }

  sizeNow(): number {
    return fs.fstatSync(this.descriptor()).size;
  }

  /** Blocks the loop: for bytes known to be in the page cache. Returns how many were read. */
  readNow(into: Uint8Array, position: number): number {
    return fs.readSync(this.descriptor(), into, 0, into.length, position);
  }

  async read(into: Uint8Array, position: number, isPinned = false): Promise<number> {
    const { remote } = this;
    if (remote && position < remote.below) {
      const part = into.subarray(0, remote.below - position);
      const count = await remote.read(part, position).catch((error) => {
        if (!this.retired) throw error;
        return 0;
      });
      if (count < part.length && this.retired) throw this.noLongerInUse();
      if (count < part.length || count === into.length) return count;
      return count + (await this.read(into.subarray(count), position + count, isPinned));
    }
    const { bytesRead } = await this.using((fd) => read(fd, into, 0, into.length, position), isPinned);
    // The bytes may have left the disk meanwhile.
    return this.remote === remote ? bytesRead : this.read(into, position, isPinned);
  }

  /** It takes no descriptor unless the file loses its name. */
  pin(): PinnedFile {
    this.pins++;
    return {
      read: (into, position) => this.read(into, position, true),
      close: () => {
        this.pins--;
        this.closeIfDone();
      },
    };
  }

  /** Blocks the loop, which for a small write costs less than a trip to the thread pool. */
  writeNow(parts: readonly Uint8Array[], position: number, fd = this.descriptor()): void {
    for (let rest = parts, at = position; rest.length > 0; ) {
      const count = this.disk.writeNow(fd, rest, at);
      rest = withoutFirstBytes(rest, count);
      at += count;
    }
  }

  write(parts: readonly Uint8Array[], position: number): Promise<void> {
    return this.openFiles.calls.run(() => this.writeOpened(parts, position));
  }

  /** Opens the file before it returns, so that it writes to the one that has the name now. */
  writeOpened(parts: readonly Uint8Array[], position: number): Promise<void> {
    return this.keptOpen((fd) => this.writeAll(fd, parts, position));
  }

  /**
   * Appends past the page cache. The partial blocks at either end go through it, so that no block is written both
   * ways, and the next append finds the last one cached.
   */
  appendUncached(parts: readonly Uint8Array[], position: number): Promise<void> {
    return this.using(async (fd) => {
      const end = position + sizeOf(parts);
      let at = Math.min(end, Math.ceil(position / BLOCK_BYTES) * BLOCK_BYTES);
      if (at > position) this.writeNow([Buffer.concat(parts, at - position)], position, fd);
      const rest = (): Uint8Array[] => withoutFirstBytes(parts, at - position);
      while (end - at >= BLOCK_BYTES) {
        const count = await this.disk.writeDirect(fd, rest(), at);
        at += count;
        if (count === 0 || at % BLOCK_BYTES !== 0) return this.writeAll(fd, rest(), at);
      }
      this.writeNow(rest(), at, fd);
    });
  }

  private async writeAll(fd: number, parts: readonly Uint8Array[], position: number): Promise<void> {
    for (let rest = parts, at = position; rest.length > 0; ) {
      const count = await this.disk.write(fd, rest, at);
      rest = withoutFirstBytes(rest, count);
      at += count;
    }
  }

  truncate(sizeBytes: number): Promise<void> {
    return this.using((fd) => this.disk.truncate(fd, sizeBytes));
  }

  sync(): Promise<void> {
    return this.using((fd) => this.disk.sync(fd));
  }

  /**
   * Takes the name of `other` before it returns, so that no reader opens the wrong file. The promise says when
   * that is durable.
   */
  replace(other: DiskFile): Promise<void> {
    other.descriptor();
    this.disk.renameNow(this.path, other.path);
    this.path = other.path;
    return other.discard(() => {});
  }

  async remove(): Promise<void> {
    const sizeBytes = fs.statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
    const staysOpen = sizeBytes > (this.pins > 0 ? 0 : FREE_STEP_BYTES);
    if (staysOpen && !this.retired) return this.discard(() => this.disk.remove(this.path));
    this.retire();
    await this.disk.remove(this.path);
  }

  /** Calls in flight finish; later ones throw `FileRetired`. */
  retire(): void {
    this.retired = true;
    this.closeIfDone();
  }

  private closeIfDone(): void {
    if (this.retired && !this.isInUse) this.close();
  }

  private noLongerInUse(): FileRetired {
    return new FileRetired(`${this.path} is no longer in use`);
  }

  /** Keeps the file open while it loses its name, so that its blocks can be freed gradually. */
  private discard(unlink: () => Promise<void> | void): Promise<void> {
    const unlinking = this.keptOpen(async () => {
      await unlink();
      await this.disk.syncDirectory(dirname(this.path));
      this.isNameless = true;
    });
    this.retire();
    return unlinking;
  }

  private descriptor(): number {
    if (this.retired || this.openFiles.closed) throw this.noLongerInUse();
    this.usedLately = true;
    return this.fd ?? this.adopt(this.disk.open(this.path));
  }

  private adopt(fd: number): number {
    this.fd = fd;
    this.openFiles.add(this);
    return fd;
  }

  private using<Result>(call: (fd: number) => Promise<Result>, isPinned = false): Promise<Result> {
    return this.openFiles.calls.run(() => this.keptOpen(call, isPinned));
  }

  private async keptOpen<Result>(call: (fd: number) => Promise<Result>, isPinned = false): Promise<Result> {
    const fd = isPinned && this.fd !== undefined ? this.fd : this.descriptor();
    this.callsInFlight++;
    try {
      return await call(fd);
    } finally {
      this.callsInFlight--;
      this.closeIfDone();
    }
  }

  close(): void {
    if (this.fd === undefined) return;
    if (this.isNameless) void freeGradually(this.disk, this.fd);
    else this.disk.close(this.fd);
    this.fd = undefined;
    this.openFiles.delete(this);
  }
}

const sizeOf = (parts: readonly Uint8Array[]): number => parts.reduce((sum, part) => sum + part.length, 0);

function withoutFirstBytes(parts: readonly Uint8Array[], count: number): Uint8Array[] {
  const rest: Uint8Array[] = [];
  let left = count;
  for (const part of parts) {
    if (left < part.length) rest.push(part.subarray(left));
    left = Math.max(0, left - part.length);
  }
  return rest;
}
