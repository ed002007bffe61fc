import { join } from "node:path";
import { leaderEpochOf, maxTimestampOf, offsetCountOf } from "../../records/batch-header";
import type { StorageContext } from "../files/context";
import { type FrameContent, FrameType, frameSizeOf, MAX_STAMPS, NONE, type Target } from "../files/frame";
import { FILE_HEADER_BYTES, type FrameFile } from "../files/frame-file";
import { FrameLog } from "../files/frame-log";
import type { AppendOptions, Log, Stamp } from "../types";
import { BOUNDS_FRAME_BYTES, type Bounds, type Cut, encodeBounds, type KvEntry, NO_CUT } from "./changes";
import { KV_DIRECTORY } from "./index-open";
import { FILE, type IndexStore, LOG } from "./index-store";
import { Indexer } from "./indexer";

/**
 * Each log's reader loads and checks a frame whole, with all its targets. So a small batch is logged again after
 * some hundred, which costs little beside the targets themselves and keeps reading from growing with their square.
 */
const MIN_SHARE_COUNT = 256;
const BYTES_PER_SHARE = 16;

/** Writes the frames of the one log that all `kv` topics share, and hands each to the indexer. */
export class SharedLog {
  readonly frames: FrameLog;
  readonly indexer: Indexer;
  private sharedFrames = 0;

  constructor(
    readonly context: StorageContext,
    files: FrameFile[],
    store: IndexStore,
    readonly fileBytes: number,
  ) {
    this.frames = new FrameLog(context, {
      directory: join(context.dataDir, KV_DIRECTORY),
      files,
      onSyncRecorded: (file) => context.fileEvents.emit("grown", file),
    });
    this.indexer = new Indexer(context, this.frames, store);
    // The index has seen a file that is gone. Its number must not come again.
    if (store.applied.file > (files.at(-1)?.number ?? 0)) this.roll();
  }

  fileNumbered(number: number): FrameFile | undefined {
    return this.frames.files.findLast((file) => file.number === number);
  }

  /** Tells a file that collection took from one that is missing though the index needs it. */
  wasCollected(number: number): boolean {
    return this.indexer.store.files.get(number, FILE.liveCount) === 0;
  }

  roll(): void {
    const number = Math.max(this.frames.active?.number ?? 0, this.indexer.store.applied.file) + 1;
    this.frames.roll(number);
    this.indexer.enqueue({ kind: "file", file: number, position: FILE_HEADER_BYTES });
  }

  /** Where a log's next batch belongs. */
  targetFor(logId: number, baseOffset: number, batch: Buffer): Target {
    if (this.frames.failure) throw this.frames.failure;
    const timeCeiling = Math.max(this.indexer.tailOf(logId).timeCeiling, maxTimestampOf(batch));
    return { logId, baseOffset, timeCeiling };
  }

  /** Logs the batch once for all its targets. */
  append(
    batch: Buffer,
    targets: readonly Target[],
    stamps: readonly Stamp[],
    flush: AppendOptions["flush"],
    appendedAt = this.context.now(),
  ): void {
    const content = { type: FrameType.batch, appendedAt, stamps, targets, payload: batch };
    this.writeBatch(content, flush, targets[0]?.baseOffset);
  }

  /** Returns the base offsets. */
  appendToMany(
    logs: readonly Log[],
    batch: Buffer,
    stamps: readonly Stamp[],
    flush: AppendOptions["flush"],
    appendedAt?: number,
  ): number[] {
    const maxTargets = Math.min(MAX_STAMPS, Math.max(MIN_SHARE_COUNT, batch.length / BYTES_PER_SHARE));
    const baseOffsets: number[] = [];
    while (baseOffsets.length < logs.length) {
      const first = baseOffsets.length;
      const frameNumber = ++this.sharedFrames;
      const targets: Target[] = [];
      for (let log = logs[first]; log && targets.length < maxTargets; log = logs[baseOffsets.length]) {
        const target = this.targetFor(log.id, log.endOffset, batch);
        const tail = this.indexer.tailOf(log.id);
        // A log that is named twice takes its second place in the next frame.
        if (tail.sharedFrame === frameNumber) break;
        tail.sharedFrame = frameNumber;
        targets.push(target);
        baseOffsets.push(target.baseOffset);
      }
      const own = targets.length === stamps.length ? stamps : stamps.slice(first, baseOffsets.length);
      this.append(batch, targets, own, flush, appendedAt);
    }
    return baseOffsets;
  }

  /** Logs a batch again, moved or rewritten, in place of its targets' entries. */
  copy(batch: Buffer, targets: readonly Target[], stamps: readonly Stamp[], appendedAt: number): void {
    this.writeBatch({ type: FrameType.batchCopy, appendedAt, stamps, targets, payload: batch }, "interval");
  }

  /** Logs a log's present state, with `change` made to it. */
  setBounds(logId: number, change: Partial<Omit<Bounds, "logId">> = {}): void {
    if (this.frames.failure) throw this.frames.failure;
    const tail = this.indexer.tailOf(logId);
    const { startOffset, endOffset, timeCeiling } = tail;
    const holesBelow = Math.max(tail.holesBelow, change.holesBelow ?? 0);
    const bounds = {
      logId,
      startOffset,
      endOffset,
      timeCeiling,
      removed: false,
      cut: NO_CUT,
      ...change,
      holesBelow,
    };
    const content = {
      type: FrameType.bounds,
      appendedAt: this.context.now(),
      stamps: NONE,
      targets: NONE,
      payload: encodeBounds(bounds),
    };
    const file = this.fileFor(BOUNDS_FRAME_BYTES);
    const position = this.frames.append(content, "interval") + BOUNDS_FRAME_BYTES;
    tail.setBounds(bounds);
    // A carried cut deletes nothing from a live index.
    const { from, to } = bounds.cut.sparesFromFile > 0 ? NO_CUT : bounds.cut;
    tail.addCut(from, to);
    this.indexer.enqueue({ kind: "bounds", bounds, file, position, tail });
  }

  /** A cut from `from` to the end of the log, in whichever files its batches ever lay. */
  cutToEnd(logId: number, from: number): Cut {
    const firstFile = this.indexer.store.logs.get(logId, LOG.firstFile) || this.indexer.store.applied.file;
    return { from, to: Number.POSITIVE_INFINITY, oldestFile: firstFile, sparesFromFile: 0 };
  }

  exists(logId: number): boolean {
    const tail = this.indexer.tails.get(logId);
    return tail ? !tail.removed : this.indexer.store.logs.get(logId, LOG.firstFile) > 0;
  }

  private writeBatch(
    content: FrameContent & { payload: Buffer },
    flush: AppendOptions["flush"],
    placeAt?: number,
  ): void {
    const { targets, payload, appendedAt } = content;
    const frameSize = frameSizeOf(content);
    const file = this.fileFor(frameSize);
    const position = this.frames.append(content, flush, placeAt);
    const offsetCount = offsetCountOf(payload);
    const kind = content.type === FrameType.batch ? "append" : "copy";
    const hasOwnEpochs = kind === "append" || content.stamps.length > 1;
    for (let at = 0; at < targets.length; at++) {
      const { logId, baseOffset, timeCeiling } = targets[at] as Target;
      const tail = this.indexer.tailOf(logId);
      const entry: KvEntry = {
        logId,
        baseOffset,
        endOffset: baseOffset + offsetCount,
        segmentId: file,
        position,
        sizeBytes: payload.length,
        timeCeiling,
        appendedAt,
        frameSize,
        shareCount: targets.length,
        oldestFile: file,
        epoch: hasOwnEpochs ? content.stamps[at]?.epoch : leaderEpochOf(payload),
      };
      if (kind === "append") tail.append(entry);
      else tail.addCut(baseOffset, entry.endOffset);
      this.indexer.enqueue({ kind, entry, file, position: position + frameSize, tail });
    }
  }

  private fileFor(frameSize: number): number {
    const { active } = this.frames;
    if (!active || (active.size + frameSize > this.fileBytes && active.size > FILE_HEADER_BYTES)) this.roll();
    return (this.frames.active as FrameFile).number;
  }
}
