/** Takes one partition into the lake, a file at a time, for as long as this node leads it. */
import type { Logger } from "../../common/logger";
import type { Semaphore } from "../../common/serial";
import { compacts } from "../../topics/settings";
import type { StableView } from "../../topics/transactions/stable-view";
import type { Partition, TopicSettings } from "../../topics/types";
import { type Bucket, KeyTaken } from "../bucket/types";
import { messagesIn } from "./gaps";
import { fileKeyOf, progressPrefixOf } from "./keys";
import { type Claim, Progress } from "./progress";
import { readRuns } from "./read-runs";
import { Survey } from "./survey";
import type { EncodedFile, LakeOptions, Missed, Written } from "./types";

const MAX_WAIT_MS = 5 * 60_000;
/** Files up to this share of the largest are written side by side. */
const SMALL_SHARE = 1 / 16;
const NO_FILE: EncodedFile = { parts: [], rows: 0, cutAt: undefined, unreadable: 0 };

export interface WriterContext extends Required<LakeOptions> {
  readonly bucket: Bucket;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  /** Bounds the memory: a file is held whole from its reading to its upload. */
  readonly largeFiles: Semaphore;
  now(): number;
}

/** How long a message waits for others to share its file. Retention need never wait for that. */
export function waitMsOf({ segmentMs, retentionMs }: TopicSettings): number {
  return Math.min(...[MAX_WAIT_MS, segmentMs, retentionMs / 2].filter((ms) => ms >= 0));
}

export class PartitionWriter {
  /** All below it is in the lake, as far as is known here. */
  offset: number;
  missed: Missed | undefined;
  /** When the oldest message that waits was appended. */
  waitingSince: number | undefined;
  private beganAt: number;
  private progress: Progress | undefined;
  private survey: Survey | undefined;

  constructor(
    private readonly partition: Partition,
    private readonly written: Written,
    private readonly context: WriterContext,
  ) {
    this.offset = partition.startOffset;
    this.beganAt = partition.highWatermark;
  }

  /** Cheap. */
  get hasWork(): boolean {
    const { highWatermark } = this.partition;
    return (this.progress ? this.offset : 0) < highWatermark;
  }

  /** Writes one file if it is due, and resolves with whether the next may be due already. */
  async advance(all: boolean): Promise<boolean> {
    try {
      return await this.writeNext(await this.loaded(), all);
    } catch (error) {
      this.progress = this.survey = undefined;
      throw error;
    }
  }

  private async loaded(): Promise<Progress> {
    const { partition, context } = this;
    if (this.progress) return this.progress;
    const progress = await Progress.load(context.bucket, progressPrefixOf(partition), context.signal);
    const { offset = this.offset, missed, claim, beganAt = this.beganAt } = progress.step ?? {};
    this.beganAt = beganAt;
    this.offset = offset;
    this.missed = missed;
    const reached = claim?.endOffset ?? offset;
    if (reached > partition.endOffset) {
      throw new Error(
        `It has partition ${partition.index} up to offset ${reached}, but the partition now ends at ${partition.endOffset}, so the messages in between are left out`,
      );
    }
    this.progress = progress;
    return progress;
  }

  private async writeNext(progress: Progress, all: boolean): Promise<boolean> {
    const { partition, context } = this;
    const view = await partition.stableView();
    const claim = progress.step?.claim;
    if (claim) return this.finishClaimed(progress, claim, view);
    if (partition.startOffset > this.offset) {
      await this.record(progress, partition.startOffset, messagesIn(partition.startOffset - this.offset));
      return true;
    }
    this.survey ??= new Survey(this.offset, context.fileBytes);
    const { survey } = this;
    await survey.extend(partition, view.endOffset);
    const { startOffset, appendedAt, isFull } = survey;
    this.waitingSince = appendedAt;
    const isLate =
      appendedAt === undefined || context.now() - appendedAt >= waitMsOf(partition.topic.settings);
    const dueOffset = all || isFull || isLate ? survey.endOffset : survey.sealedTo;
    if (dueOffset <= startOffset) return false;
    return this.inTurn(survey.bytes, async () => {
      const file = await this.encode(view, startOffset, dueOffset, context.fileBytes);
      const endOffset = file.cutAt ?? dueOffset;
      if (file.rows > 0) {
        const key = fileKeyOf(partition, appendedAt ?? context.now(), startOffset, endOffset);
        const { missed, beganAt } = this;
        await progress.take({ offset: startOffset, claim: { key, endOffset }, missed, beganAt });
        await this.upload(key, file);
      }
      await this.record(progress, endOffset, file.unreadable);
      return isFull || endOffset < dueOffset;
    });
  }

  /** A crash, an outage or a change of leader came between a claim and its confirmation. */
  private async finishClaimed(progress: Progress, claim: Claim, view: StableView): Promise<boolean> {
    const { bucket, signal, fileBytes } = this.context;
    const { key, endOffset } = claim;
    let missing = 0;
    if (!(await bucket.get(key, { range: { start: 0, end: 1 }, signal }))) {
      // After a restore, a transaction in it may be open again.
      if (view.endOffset < endOffset) return false;
      const startOffset = Math.min(endOffset, Math.max(this.offset, this.partition.startOffset));
      missing = await this.inTurn(fileBytes, async () => {
        const file = await this.encode(view, startOffset, endOffset, Number.POSITIVE_INFINITY);
        if (file.rows > 0) await this.upload(key, file);
        return messagesIn(startOffset - this.offset) + file.unreadable;
      });
    }
    await this.record(progress, endOffset, missing);
    return true;
  }

  private inTurn<Result>(bytes: number, task: () => Promise<Result>): Promise<Result> {
    const { fileBytes, largeFiles } = this.context;
    return bytes > fileBytes * SMALL_SHARE ? largeFiles.run(task) : task();
  }

  private async encode(
    view: StableView,
    startOffset: number,
    endOffset: number,
    enoughBytes: number,
  ): Promise<EncodedFile> {
    const { encode, signal } = this.context;
    const { partition } = this;
    const wholeFrom = compacts(partition.topic.settings) ? this.beganAt : Number.POSITIVE_INFINITY;
    const { runs, losses } = await readRuns(partition, view, { startOffset, endOffset, wholeFrom }, signal);
    const request = { partition: partition.index, runs, startOffset, endOffset, enoughBytes };
    const file = runs.length === 0 ? NO_FILE : await encode(request, signal);
    // Those beyond an early end are found again for the next file.
    const inFile = losses.filter(({ offset }) => offset <= (file.cutAt ?? offset));
    return { ...file, unreadable: inFile.reduce((sum, { count }) => sum + count, file.unreadable) };
  }

  private async upload(key: string, { parts, rows }: EncodedFile): Promise<void> {
    const { bucket, signal } = this.context;
    const sizeBytes = parts.reduce((sum, part) => sum + part.length, 0);
    await bucket.put(key, parts, { ifAbsent: true, mayTakeParts: true, signal }).catch((error) => {
      if (!(error instanceof KeyTaken)) throw error;
    });
    this.written.files++;
    this.written.rows += rows;
    this.written.bytes += sizeBytes;
  }

  private async record(progress: Progress, offset: number, missing: number): Promise<void> {
    const { logger, now } = this.context;
    const missed = missing > 0 ? { offsets: (this.missed?.offsets ?? 0) + missing, at: now() } : this.missed;
    await progress.take({ offset, missed, beganAt: this.beganAt });
    if (missing > 0) {
      const { topic, index } = this.partition;
      const fields = { topic: topic.name, partition: index, from: this.offset, to: offset, missing };
      logger.error(fields, "Messages were removed or unreadable before they reached the lake");
    }
    this.offset = offset;
    this.missed = missed;
    this.survey = undefined;
    if (offset >= this.partition.highWatermark) this.waitingSince = undefined;
  }
}
