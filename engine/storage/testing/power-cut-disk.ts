/**
 * A disk that works on real files and also knows what a power cut would leave of them. Each unsynced sector
 * may hold any of its versions, an unsynced length may be any that the file had, and each change to a folder
 * that was not synced may or may not have happened.
 */
import { cpSync, mkdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { filesIn } from "../../testing/folders";
import type { Random } from "../../testing/random";
import { type Disk, realDisk } from "../files/disk";

const SECTOR_BYTES = 512;
const FOLDER = "folder";
/** LevelDB writes these itself. */
const UNTRACKED = /^(kv-index|lock)\b/;

/** `versions[0]` is on the disk; the others are what the page cache held after each later write. */
type Inode = { versions: Buffer[] };
type Names = Map<string, Inode | typeof FOLDER>;

export class PowerCutDisk implements Disk {
  /** Called at each change and each sync's start and end: every point at which the power could go. */
  onStep = () => {};
  /** For showing that the tests notice: says which syncs only pretend. */
  skipsSync = (_kind: "file" | "folder", _path: string) => false;
  private readonly names: Names = new Map();
  private readonly durableNames: Names = new Map();
  private unsyncedNameChanges: { folder: string; apply(names: Names): void }[] = [];
  private readonly openFiles = new Map<number, { inode: Inode; path: string }>();

  constructor(
    private readonly root: string,
    private readonly random: Random,
  ) {
    for (const name of filesIn(root).filter((each) => !UNTRACKED.test(each))) {
      const path = join(root, name);
      const inode = { versions: [readFileSync(path)] };
      for (const names of [this.names, this.durableNames]) {
        names.set(path, inode);
        for (let folder = dirname(path); folder !== root; folder = dirname(folder)) names.set(folder, FOLDER);
      }
    }
  }

  /** Writes into `target` what a power cut now could leave. */
  writeCrashImage(target: string, random: Random): void {
    const survival = random.pick([0, 0, 0.5, 0.5, 0.9, 1]);
    const names = new Map(this.durableNames);
    for (const change of this.unsyncedNameChanges) if (random.chance(survival)) change.apply(names);
    const isReachable = (path) => path === this.root || (names.has(path) && isReachable(dirname(path)));
    for (const [path, inode] of names) {
      if (!isReachable(path)) continue;
      const copy = join(target, relative(this.root, path));
      mkdirSync(inode === FOLDER ? copy : dirname(copy), { recursive: true });
      if (inode === FOLDER) continue;
      const { versions } = inode;
      const pick = () =>
        random.chance(survival) ? versions.at(-1) : survival === 0 ? versions[0] : random.pick(versions);
      const bytes = Buffer.alloc(pick().length);
      for (let at = 0; at < bytes.length; at += SECTOR_BYTES) {
        const version = pick();
        (at < version.length ? version : versions[0]).subarray(at, at + SECTOR_BYTES).copy(bytes, at);
      }
      writeFileSync(copy, bytes);
    }
  }

  /** LevelDB's own files are copied as they are, with some of its newest writes lost. */
  copyLevelDb(target: string, random: Random): void {
    try {
      cpSync(join(this.root, "kv-index"), join(target, "kv-index"), { recursive: true });
    } catch {
      // It removed a file meanwhile, or has none yet. What was copied is one more state to recover from.
    }
    for (const name of filesIn(target, /^kv-index\/.*\.log$/)) {
      const { size } = statSync(join(target, name));
      if (random.chance(0.5)) truncateSync(join(target, name), Math.max(0, size - random.below(4_000)));
    }
  }

  create(path) {
    const fd = realDisk.create(path);
    const existing = this.names.get(path) as Inode | undefined;
    const inode = existing ?? { versions: [Buffer.alloc(0)] };
    this.openFiles.set(fd, { inode, path });
    if (existing) this.change(fd, 0);
    else this.changeNames(path, (names) => names.set(path, inode));
    return fd;
  }

  open(path) {
    const fd = realDisk.open(path);
    this.openFiles.set(fd, { inode: this.names.get(path) as Inode, path });
    return fd;
  }

  close = realDisk.close;
  space = realDisk.space;

  writeNow(fd, parts, position) {
    const count = realDisk.writeNow(fd, parts, position);
    const length = Math.max(position + count, this.openFiles.get(fd).inode.versions.at(-1).length);
    this.change(fd, length, (bytes) => bytes.set(Buffer.concat(parts, count), position));
    return count;
  }

  async write(fd, parts, position) {
    await this.delay();
    return this.writeNow(fd, parts, position);
  }

  /** What skips the page cache may still be in the device's, so it is lost like any other write. */
  writeDirect = this.write;

  async truncate(fd, sizeBytes) {
    await realDisk.truncate(fd, sizeBytes);
    this.change(fd, sizeBytes);
  }

  /** Covers what was written before it began, and no more. */
  async sync(fd) {
    const { inode, path } = this.openFiles.get(fd);
    const covered = inode.versions.at(-1);
    await this.delay();
    if (!this.skipsSync("file", path)) inode.versions.splice(0, Math.max(0, inode.versions.indexOf(covered)));
    this.onStep();
  }

  renameNow(from, to) {
    realDisk.renameNow(from, to);
    const inode = this.names.get(from);
    this.changeNames(to, (names) => names.set(to, inode).delete(from));
  }

  async remove(path) {
    await realDisk.remove(path);
    if (!this.names.has(path)) return;
    this.changeNames(path, (names) => {
      for (const name of names.keys()) if (name === path || name.startsWith(`${path}/`)) names.delete(name);
    });
  }

  async makeDirectory(path) {
    const topmost = mkdirSync(path, { recursive: true });
    for (let made = path; topmost && made.length >= topmost.length; made = dirname(made)) {
      const folder = made;
      this.changeNames(folder, (names) => names.set(folder, FOLDER));
    }
    return topmost;
  }

  async syncDirectory(path) {
    const covered = this.unsyncedNameChanges.filter(({ folder }) => folder === path);
    await this.delay();
    if (this.skipsSync("folder", path)) return;
    for (const change of covered)
      if (this.unsyncedNameChanges.includes(change)) change.apply(this.durableNames);
    this.unsyncedNameChanges = this.unsyncedNameChanges.filter((change) => !covered.includes(change));
    this.onStep();
  }

  private change(fd: number, length: number, edit = (_bytes: Buffer) => {}) {
    const { versions } = this.openFiles.get(fd).inode;
    const bytes = Buffer.alloc(length);
    versions.at(-1).copy(bytes);
    edit(bytes);
    versions.push(bytes);
    this.onStep();
  }

  private changeNames(path: string, apply: (names: Names) => unknown) {
    apply(this.names);
    this.unsyncedNameChanges.push({ folder: dirname(path), apply });
    this.onStep();
  }

  private async delay() {
    for (let turns = 1 + this.random.below(4); turns > 0; turns--) await nextTurn();
  }
}
