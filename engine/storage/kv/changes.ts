/** What the frames of the shared log mean to its index. */
import { offsetCountOf } from "../../records/batch-header";
import { type Frame, FrameType, frameOverhead } from "../files/frame";
import type { IndexEntry } from "../types";
import type { LogTail } from "./log-tail";

/** A point in the shared log. Files are numbered from 1. */
export interface Place {
  readonly file: number;
  readonly position: number;
}

export const isBefore = (a: Place, b: Place): boolean =>
  a.file < b.file || (a.file === b.file && a.position < b.position);

/** One log's claim on a batch frame. `segmentId` is the number of its file. */
export interface KvEntry extends IndexEntry {
  readonly logId: number;
  readonly frameSize: number;
  /** How many logs share the frame. */
  readonly shareCount: number;
  /** The oldest file that may still hold an earlier copy of the batch. */
  readonly oldestFile: number;
  /** The batch's leader epoch, in an entry that comes from a frame and not from the index. */
  readonly epoch?: number;
}

/** Removes the batches that end in (`from`, `to`]. */
export interface Cut {
  readonly from: number;
  readonly to: number;
  /** No file before this one holds such a batch, so the cut matters only while a later one is left. */
  readonly oldestFile: number;
  /** Set once collection has carried the cut forward: it spares this file and later ones. Else 0. */
  readonly sparesFromFile: number;
}

/** A log's whole state at one point, so that no earlier `bounds` frame is needed but for its cut. */
export interface Bounds {
  readonly logId: number;
  readonly startOffset: number;
  readonly endOffset: number;
  readonly timeCeiling: number;
  /** Offsets below it may hold nothing. Above it a gap means damage. */
  readonly holesBelow: number;
  readonly removed: boolean;
  readonly cut: Cut;
}

export const NO_CUT: Cut = { from: 0, to: 0, oldestFile: 0, sparesFromFile: 0 };

/** `file` and `position` say where its frame ends. */
export type Change = Place & {
  /** While the change waits in the indexer's queue. */
  readonly tail?: LogTail;
} & (
    | { readonly kind: "append" | "copy"; readonly entry: KvEntry }
    | { readonly kind: "bounds"; readonly bounds: Bounds }
    /** Only moves the index on, into a new file. */
    | { readonly kind: "file" }
  );

/**
 * A `bounds` payload, little-endian: float64 log id, start, end, time ceiling, holes below, cut from, cut to;
 * uint32 oldest file, first spared file, and 1 if the log is removed.
 */
const BOUNDS_BYTES = 68;
export const BOUNDS_FRAME_BYTES = frameOverhead(0, 0) + BOUNDS_BYTES;

export function encodeBounds(bounds: Bounds): Buffer {
  const { logId, startOffset, endOffset, timeCeiling, holesBelow, cut } = bounds;
  const bytes = Buffer.allocUnsafe(BOUNDS_BYTES);
  let at = 0;
  for (const value of [logId, startOffset, endOffset, timeCeiling, holesBelow, cut.from, cut.to]) {
    at = bytes.writeDoubleLE(value, at);
  }
  for (const value of [cut.oldestFile, cut.sparesFromFile, Number(bounds.removed)])
    at = bytes.writeUInt32LE(value, at);
  return bytes;
}

export function decodeBounds(bytes: Buffer): Bounds {
  return {
    logId: bytes.readDoubleLE(0),
    startOffset: bytes.readDoubleLE(8),
    endOffset: bytes.readDoubleLE(16),
    timeCeiling: bytes.readDoubleLE(24),
    holesBelow: bytes.readDoubleLE(32),
    removed: bytes.readUInt32LE(64) === 1,
    cut: {
      from: bytes.readDoubleLE(40),
      to: bytes.readDoubleLE(48),
      oldestFile: bytes.readUInt32LE(56),
      sparesFromFile: bytes.readUInt32LE(60),
    },
  };
}

/** The entry of one target of the batch frame at `position`. */
export function entryOfTarget(frame: Frame, index: number, file: number, position: number): KvEntry {
  const { logId, baseOffset, timeCeiling } = frame.target(index);
  return {
    logId,
    baseOffset,
    endOffset: baseOffset + offsetCountOf(frame.bytes, frame.payloadAt),
    segmentId: file,
    position,
    sizeBytes: frame.payloadSize,
    timeCeiling,
    appendedAt: frame.appendedAt,
    frameSize: frame.size,
    shareCount: frame.targetCount,
    oldestFile: file,
    epoch: frame.epochOf(index),
  };
}

export function readChanges(frame: Frame, file: number, start: number, into: Change[]): void {
  const position = start + frame.size;
  if (!frame.holdsBatch) {
    into.push({ kind: "bounds", bounds: decodeBounds(frame.payload), file, position });
    return;
  }
  const kind = frame.type === FrameType.batch ? "append" : "copy";
  for (let index = 0; index < frame.targetCount; index++) {
    into.push({ kind, entry: entryOfTarget(frame, index, file, start), file, position });
  }
}
