/** A log of any engine that keeps the storage contract, and takes every liberty of timing that it allows. */
import { leaderEpochOf, maxTimestampOf, offsetCountOf, placeBatch } from "../../../records/batch-header";
import type { StorageHealth } from "../../../storage/files/health";
import { assertAppendable } from "../../../storage/log-walk";
import type {
  AppendOptions,
  BatchRewriter,
  IndexEntry,
  Log,
  SegmentInfo,
  Stamp,
} from "../../../storage/types";
import type { Random } from "../../../testing/random";
import { LogImage, type StoredBatch } from "./log-image";
import type { DiskTiming, SimFile } from "./sim-file";

export interface LogHost extends DiskTiming {
  readonly random: Random;
  readonly health: StorageHealth;
  /** By log id, what a restart would find. */
  readonly durable: Map<number, LogImage>;
  now(): number;
}

export class SimLog implements Log {
  readonly oldestAppendedAt = 0;

  /** The file of a `memory` log is never written. */
  constructor(
    private readonly host: LogHost,
    readonly id: number,
    readonly image: LogImage,
    readonly progress: SimFile,
  ) {}

  get startOffset(): number {
    return this.image.startOffset;
  }
  get endOffset(): number {
    return this.image.endOffset;
  }
  get sizeBytes(): number {
    return this.image.batches.length;
  }
  get fileName(): string {
    return `${this.image.engine}/${this.id}`;
  }

  append(
    batch: Buffer,
    stamp: Stamp,
    { flush }: AppendOptions,
    baseOffset = this.endOffset,
    appendedAt = this.host.now(),
  ): number {
    assertAppendable(this, baseOffset);
    const bytes = Buffer.from(batch);
    placeBatch(bytes, 0, baseOffset, stamp.epoch);
    const stored = {
      baseOffset,
      endOffset: baseOffset + offsetCountOf(bytes),
      epoch: leaderEpochOf(bytes),
      value: maxTimestampOf(bytes),
      engine: this.image.engine,
      appendedAt,
      bytes,
      isDamaged: false,
    };
    this.change((image) => image.append(stored), flush);
    return baseOffset;
  }

  read(offset: number, maxBytes: number, endOffset = this.endOffset): Promise<Buffer> {
    // Short runs stand for large batches.
    const limit = maxBytes === 1 ? 1 : this.host.random.pick([1, 3, 100]);
    return this.look(offset, limit).then((found) => {
      const batches = found.filter(({ baseOffset }) => baseOffset < endOffset);
      const damagedAt = batches.findIndex(({ isDamaged }) => isDamaged);
      if (damagedAt === 0) throw this.host.health.reportDamage(this.fileName, offset);
      return Buffer.concat(batches.slice(0, damagedAt < 0 ? limit : damagedAt).map(({ bytes }) => bytes));
    });
  }

  async entries(offset: number, limit: number): Promise<IndexEntry[]> {
    const place = { segmentId: 0, position: 0, sizeBytes: 1, timeCeiling: 0 };
    const batches = await this.look(offset, limit);
    return batches.map(({ baseOffset, endOffset, appendedAt }) => ({
      baseOffset,
      endOffset,
      appendedAt,
      ...place,
    }));
  }

  async segments(): Promise<SegmentInfo[]> {
    const { startOffset, endOffset, sizeBytes, fileName: file } = this;
    return [{ id: 0, startOffset, endOffset, sizeBytes, file }];
  }

  async seekTime(): Promise<number> {
    return this.startOffset;
  }

  async truncate(offset: number): Promise<void> {
    const endOffset = Math.max(offset, this.startOffset);
    if (endOffset < this.endOffset) await this.changeDurably((image) => image.truncate(endOffset));
  }

  async dropHead(offset: number): Promise<void> {
    if (offset > this.startOffset) await this.changeDurably((image) => image.dropHead(offset));
  }

  /** It only releases batches. */
  async rewrite(startOffset: number, endOffset: number, rewriter: BatchRewriter): Promise<void> {
    for (const batch of [...this.image.batches]) {
      if (batch.baseOffset < startOffset || batch.endOffset > endOffset || batch.isDamaged) continue;
      if (!(await rewriter(batch.bytes))) this.change((image) => image.release(batch), "always");
    }
    await this.progress.sync();
  }

  async remove(): Promise<void> {
    this.image.dropHead(this.endOffset);
    if (this.image.engine !== "memory")
      this.progress.write(() => this.host.durable.delete(this.id), "always");
    await this.progress.sync();
  }

  /** A read sees the log as it was at its start, or at its end. */
  private look(offset: number, limit: number): Promise<StoredBatch[]> {
    const { image, host } = this;
    const take = (): StoredBatch[] => {
      const first = image.indexAfter(offset);
      return image.batches.slice(first, first + limit);
    };
    if (image.engine === "memory") return Promise.resolve(take());
    const early = host.random.chance(0.5) ? take() : undefined;
    return new Promise((resolve) => host.afterIo(() => resolve(early ?? take())));
  }

  /** On `kv` such a change shows at once, and on `segment` only after a wait for the disk. */
  private async changeDurably(apply: (image: LogImage) => void): Promise<void> {
    if (this.image.engine === "segment") await new Promise<void>((resolve) => this.host.afterIo(resolve));
    this.change(apply, "always");
    await this.progress.sync();
  }

  private change(apply: (image: LogImage) => void, flush: AppendOptions["flush"]): void {
    const { engine, startOffset } = this.image;
    const { durable } = this.host;
    const persist = (): void => {
      if (!durable.has(this.id)) durable.set(this.id, new LogImage(engine, startOffset));
      apply(durable.get(this.id) as LogImage);
    };
    if (engine !== "memory") this.progress.write(persist, flush);
    apply(this.image);
  }
}
