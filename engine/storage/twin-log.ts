/**
 * A small log kept in two copies, for frames that no index could give again. Either copy alone is enough:
 * at a start one that is damaged, or that a crash left different, is written afresh from the other.
 */
import { join } from "node:path";
import { BrokerError } from "../common/errors";
import { Pacer } from "../common/pacer";
import type { StorageContext } from "./files/context";
import { type Frame, NONE } from "./files/frame";
import type { FrameFile } from "./files/frame-file";
import { FrameLog } from "./files/frame-log";
import { FrameScan } from "./files/frame-scan";
import { openLogFiles, recoverTail } from "./files/recovery";
import type { AppendOptions, ProgressListener, WriteProgress } from "./types";

export const TWIN_COPIES = ["a", "b"] as const;
const FILE_BYTES = 1024 * 1024 * 1024;

/** Builds state from one copy's frames. */
export interface TwinReader {
  read(frame: Frame): void;
  /** Whether the frames so far include the end of a snapshot. */
  readonly isComplete: boolean;
}

export class TwinLog implements WriteProgress {
  private constructor(
    private readonly context: StorageContext,
    /** The copy that a mirror takes. */
    readonly first: FrameLog,
    private readonly second: FrameLog,
  ) {}

  /** `reader` is absent in a new folder. With `needsSnapshot`, take one before anything else. */
  static async open<Reader extends TwinReader>(
    context: StorageContext,
    name: string,
    newReader: () => Reader,
  ): Promise<{ log: TwinLog; reader: Reader | undefined; needsSnapshot: boolean }> {
    const [first, second] = (await Promise.all(
      TWIN_COPIES.map(async (copy) => {
        const directory = join(context.dataDir, name, copy);
        const files = await openLogFiles(context, directory);
        const last = files.at(-1);
        if (last) await recoverTail(last);
        return new FrameLog(context, { directory, files });
      }),
    )) as [FrameLog, FrameLog];
    const log = new TwinLog(context, first, second);
    const damage = (): typeof context.health.damage =>
      context.health.damage.filter(({ file }) => file.startsWith(name));

    for (const copy of [first, second]) {
      const reader = newReader();
      await readFrames(copy.files, reader);
      const isDamaged = damage().some(({ file }) => copy.files.some((each) => each.name === file));
      if (isDamaged || !reader.isComplete) continue;
      const needsSnapshot = copy === second || first.usedBytes !== second.usedBytes || damage().length > 0;
      return { log, reader, needsSnapshot };
    }
    const places = damage().map(({ file, position }) => `${file} at position ${position}`);
    if (places.length > 0) {
      throw new BrokerError("CANNOT_START", `Neither copy of the ${name} is whole: ${places.join(", ")}`);
    }
    return { log, reader: undefined, needsSnapshot: true };
  }

  get appended(): number {
    return this.first.appended;
  }
  get written(): number {
    return Math.min(this.first.written, this.second.written);
  }
  get synced(): number {
    return Math.min(this.first.synced, this.second.synced);
  }
  get mirrored(): number | undefined {
    return this.first.mirrored;
  }
  get failure(): BrokerError | undefined {
    return this.first.failure ?? this.second.failure;
  }
  /** Of one copy. */
  get usedBytes(): number {
    return this.first.usedBytes;
  }

  notifyOnce(listener: ProgressListener): void {
    this.first.notifyOnce(listener);
    this.second.notifyOnce(listener);
  }

  async sync(): Promise<void> {
    await Promise.all([this.first.sync(), this.second.sync()]);
  }

  append(type: number, payload: Buffer, flush: AppendOptions["flush"]): void {
    if (this.failure) throw this.failure;
    if ((this.first.active as FrameFile).size > FILE_BYTES) this.roll();
    const content = { type, appendedAt: this.context.now(), stamps: NONE, targets: NONE, payload };
    this.first.append(content, flush);
    this.second.append(content, flush);
  }

  /** `writeState` appends all that is still true, while other appends go on. Then the older files go. */
  async snapshot(writeState: () => Promise<void>): Promise<void> {
    const firstKept = this.roll();
    await writeState();
    await this.sync();
    for (const { files } of [this.first, this.second]) {
      // Oldest first, so that no frame outlives the one that deleted it.
      for (let oldest = files[0]; oldest && oldest.number < firstKept; oldest = files[0]) {
        files.shift();
        await oldest.remove();
        await this.context.disk.syncDirectory(oldest.directory);
      }
    }
  }

  /** A start reads one copy only. This reads the other, and says whether it needs a snapshot to mend it. */
  async findsSpareDamaged(): Promise<boolean> {
    const pacer = new Pacer();
    let isDamaged = false;
    for (const file of [...this.second.files]) {
      const scan = new FrameScan(file, { onDamage: () => (isDamaged = true) });
      while (scan.next() || (await scan.refill())) if (pacer.due) await pacer.rest();
    }
    return isDamaged;
  }

  async close(): Promise<void> {
    await Promise.all([this.first.close(), this.second.close()]);
  }

  private roll(): number {
    const number = Math.max(this.first.active?.number ?? 0, this.second.active?.number ?? 0) + 1;
    this.first.roll(number);
    this.second.roll(number);
    return number;
  }
}

async function readFrames(files: readonly FrameFile[], reader: TwinReader): Promise<void> {
  for (const file of files) {
    const scan = new FrameScan(file);
    while (scan.next() || (await scan.refill())) reader.read(scan.frame);
  }
}
