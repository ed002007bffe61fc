import { hasCode } from "../../common/errors";
import type { Pacer } from "../../common/pacer";
import { baseOffsetOf, endOffsetOf } from "../../records/batch-header";
import { cursorOver, isCompressed, RecordCursor } from "../../records/read-records";
import { ID_HEADER, TAG_HEADER } from "../../records/record";
import type { Frame } from "../files/frame";
import type { FrameFile } from "../files/frame-file";
import { FrameScan } from "../files/frame-scan";
import { EntryList } from "./entry-list";
import { type Coverage, FRAME_CHECKSUM_AT } from "./format";
import { ANY_LOG, ANY_TERM, FIELD, hashEntry, hashTerm } from "./hash";

/** A section ends with the batch that takes it past either of these. */
export const SECTION_ENTRIES = 500_000;
const SECTION_LOG_BYTES = 256 * 1024 * 1024;
/** A batch with more is read by every lookup instead, which bounds the indexer's memory. */
const MAX_BATCH_ENTRIES = 500_000;
const RECORDS_PER_STEP = 512;
const TAG_NAME = Buffer.from(TAG_HEADER);
const ID_NAME = Buffer.from(ID_HEADER);

/** Where a batch belongs. One in the shared log can belong to many logs. */
interface Place {
  readonly logId: number;
  readonly baseOffset: number;
}

/** Turns the next stretch of a log file into the entries of one section. */
export class EntryCollector {
  readonly entries = new EntryList();
  private hasAnyTerm = false;
  /** Of a batch for many logs, so that a repeated key costs one look and not one for each log. */
  private readonly termsOfBatch = new Set<number>();

  constructor(
    private readonly file: FrameFile,
    private readonly pacer: Pacer,
  ) {}

  /** Reads synced frames only, since a crash may replace the others. */
  async collect(startPosition: number, startOffset: number): Promise<Coverage> {
    const { file, entries, pacer } = this;
    let endOffset = startOffset;
    let lastFramePosition = 0;
    let lastFrameChecksum = 0;
    const scan = new FrameScan(file, {
      from: startPosition,
      to: file.synced,
      onDamage: () => this.addAnyTerm([{ logId: file.logId ?? ANY_LOG, baseOffset: endOffset }]),
    });
    while (entries.count < SECTION_ENTRIES && scan.end - startPosition < SECTION_LOG_BYTES) {
      if (!scan.next() && !(await scan.refill())) break;
      const { frame } = scan;
      lastFramePosition = scan.position;
      lastFrameChecksum = frame.bytes.readUInt32LE(frame.at + FRAME_CHECKSUM_AT);
      if (pacer.due) await pacer.rest();
      if (!frame.holdsBatch) continue;
      endOffset = endOffsetOf(frame.bytes, frame.payloadAt);
      if (frame.hasValidBody()) {
        await this.addBatch(frame.payload, placesOf(file, frame));
      } else {
        file.damagedAt(scan.position);
        this.addAnyTerm(placesOf(file, frame));
      }
    }
    const { hasAnyTerm } = this;
    return {
      startPosition,
      endPosition: scan.end,
      lastFramePosition,
      lastFrameChecksum,
      endOffset,
      hasAnyTerm,
    };
  }

  private async addBatch(batch: Buffer, places: readonly Place[]): Promise<void> {
    const { entries, pacer } = this;
    const countBefore = entries.count;
    if (this.termsOfBatch.size > 0) this.termsOfBatch.clear();
    try {
      const cursor = isCompressed(batch) ? await cursorOver(batch) : new RecordCursor(batch);
      while (this.addRecords(cursor, places, countBefore + MAX_BATCH_ENTRIES)) {
        if (pacer.due) await pacer.rest();
      }
      if (entries.count < countBefore + MAX_BATCH_ENTRIES) return;
    } catch (error) {
      if (!hasCode(error, "CORRUPT_BATCH")) throw error;
    }
    entries.count = countBefore;
    this.addAnyTerm(places);
  }

  /** The hot loop. Returns whether records are left. */
  private addRecords(cursor: RecordCursor, places: readonly Place[], maxEntries: number): boolean {
    for (let count = 0; count < RECORDS_PER_STEP; count++) {
      if (!cursor.next()) return false;
      this.addTerm(FIELD.key, cursor.bytes, cursor.keyStart, cursor.keyLength, places);
      while (this.entries.count < maxEntries && cursor.nextHeader()) {
        const field = cursor.headerKeyIs(TAG_NAME) ? FIELD.tag : cursor.headerKeyIs(ID_NAME) && FIELD.id;
        if (field)
          this.addTerm(field, cursor.bytes, cursor.headerValueStart, cursor.headerValueLength, places);
      }
      if (this.entries.count >= maxEntries) return false;
    }
    return true;
  }

  private addTerm(
    field: number,
    bytes: Buffer,
    start: number,
    length: number,
    places: readonly Place[],
  ): void {
    if (length < 0) return;
    const termHash = hashTerm(this.file.salt, field, bytes, start, length);
    if (places.length > 1) {
      if (this.termsOfBatch.has(termHash)) return;
      this.termsOfBatch.add(termHash);
    }
    this.addEntries(termHash, places);
  }

  private addAnyTerm(places: readonly Place[]): void {
    this.hasAnyTerm = true;
    this.addEntries(ANY_TERM, places);
  }

  private addEntries(termHash: number, places: readonly Place[]): void {
    for (const { logId, baseOffset } of places) this.entries.add(hashEntry(termHash, logId), baseOffset);
  }
}

export function placesOf({ logId }: FrameFile, frame: Frame): Place[] {
  if (logId !== undefined) return [{ logId, baseOffset: baseOffsetOf(frame.bytes, frame.payloadAt) }];
  const places: Place[] = [];
  for (let index = 0; index < frame.targetCount; index++) places.push(frame.target(index));
  return places;
}
