import fs from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import type { Disk } from "./disk";
import { FREE_STEP_BYTES, freeGradually } from "./gradual-free";
import type { OpenFile, OpenFiles } from "./open-files";

const read = promisify(fs.read);

/** The file was deleted or replaced under a reader, who should look its data up again. */
export class FileRetired extends Error {}

/** A file that opens when it is used. */
export class DiskFile implements OpenFile {
  retired = false;
  private fd: number | undefined;
  private callsInFlight = 0;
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
    return this.callsInFlight > 0;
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

  async read(into: Uint8Array, position: number): Promise<number> {
    return (await this.using((fd) => read(fd, into, 0, into.length, position))).bytesRead;
  }

  /** Blocks the loop, which for a small write costs less than a trip to the thread pool. */
  writeNow(parts: readonly Uint8Array[], position: number): void {
    for (let rest = parts, at = position; rest.length > 0; ) {
      const count = this.disk.writeNow(this.descriptor(), rest, at);
      rest = withoutFirstBytes(rest, count);
      at += count;
    }
  }

  write(parts: readonly Uint8Array[], position: number): Promise<void> {
    return this.using(async (fd) => {
      for (let rest = parts, at = position; rest.length > 0; ) {
        const count = await this.disk.write(fd, rest, at);
        rest = withoutFirstBytes(rest, count);
        at += count;
      }
    });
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
    if (sizeBytes > FREE_STEP_BYTES && !this.retired) return this.discard(() => this.disk.remove(this.path));
    this.retire();
    await this.disk.remove(this.path);
  }

  /** Calls in flight finish; later ones throw `FileRetired`. */
  retire(): void {
    this.retired = true;
    if (this.callsInFlight === 0) this.close();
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
    if (this.retired || this.openFiles.closed) throw new FileRetired(`${this.path} is no longer in use`);
    this.usedLately = true;
    return this.fd ?? this.adopt(this.disk.open(this.path));
  }

  private adopt(fd: number): number {
    this.fd = fd;
    this.openFiles.add(this);
    return fd;
  }

  private using<Result>(call: (fd: number) => Promise<Result>): Promise<Result> {
    return this.openFiles.calls.run(() => this.keptOpen(call));
  }

  private async keptOpen<Result>(call: (fd: number) => Promise<Result>): Promise<Result> {
    const fd = this.descriptor();
    this.callsInFlight++;
    try {
      return await call(fd);
    } finally {
      if (--this.callsInFlight === 0 && this.retired) this.close();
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

function withoutFirstBytes(parts: readonly Uint8Array[], count: number): Uint8Array[] {
  const rest: Uint8Array[] = [];
  let left = count;
  for (const part of parts) {
    if (left < part.length) rest.push(part.subarray(left));
    left = Math.max(0, left - part.length);
  }
  return rest;
}
