import { hasCode } from "../../common/errors";
import { baseOffsetOf, batchesIn, endOffsetOf } from "../../records/batch-header";
import { type OffsetRange, overlap } from "../../storage/key-index/offset-range";
import type { EngineName, Log } from "../../storage/types";
import type { Partition, Span } from "../../topics/types";

const FIRST_STRIDE_OFFSETS = 64;
/** A plan with more stretches is cut here, and made again when these are read. */
const MAX_PLANNED_STRETCHES = 4096;

/** The stretches of `range`, in order, outside which `span` holds nothing that the query wants. */
export type Planner = (span: Span, range: OffsetRange) => Promise<OffsetRange[]>;

export interface Run {
  /** In the order of the scan. They may reach beyond the range asked for. */
  readonly batches: Buffer[];
  /** With these batches, the scan has covered everything up to here, or down to here. */
  readonly edge: number;
  readonly engine: EngineName;
}

/** Reads a partition's batches from either end of a range, across spans, where a planner says to look. */
export class RunReader {
  private plannedLogId = -1;
  /** The nearest is last. */
  private stretches: OffsetRange[] = [];
  private isPlanCut = false;
  private strideOffsets = FIRST_STRIDE_OFFSETS;

  constructor(
    private readonly partition: Partition,
    private readonly backward: boolean,
    private readonly planner: Planner,
  ) {}

  /** Plans the first span ahead of `next`, so that several partitions can do so at once. */
  async prepare(range: OffsetRange): Promise<void> {
    const nearest = this.nearestSpan(range);
    if (nearest) await this.nextStretch(nearest.span, nearest.inSpan);
  }

  /** `range` is not empty, and only shrinks from call to call. */
  async next(range: OffsetRange, maxBytes: number): Promise<Run> {
    const { span, inSpan = range } = this.nearestSpan(range) ?? {};
    const stretch = span && (await this.nextStretch(span, inSpan));
    if (!stretch) {
      const edge = this.backward ? inSpan.start : inSpan.end;
      return { batches: [], edge, engine: this.partition.topic.storage.engine };
    }
    const read = this.backward
      ? await this.readLast(span.log, stretch, maxBytes)
      : await readFirst(span.log, stretch, maxBytes);
    // A stretch may name only the start of a batch, which the scan can leave half read.
    const nearest = this.stretches.at(-1);
    if (nearest) nearest.end = Math.max(nearest.end, read.edge);
    return { ...read, engine: span.engine };
  }

  private nearestSpan(range: OffsetRange): { span: Span; inSpan: OffsetRange } | undefined {
    const { spans } = this.partition;
    const span = this.backward
      ? spans.findLast(({ startOffset }) => startOffset < range.end)
      : spans.find(({ endOffset }) => endOffset > range.start);
    return span && { span, inSpan: overlap(range, { start: span.startOffset, end: span.endOffset }) };
  }

  private async nextStretch(span: Span, range: OffsetRange): Promise<OffsetRange | undefined> {
    if (range.start >= range.end) return undefined;
    for (;;) {
      if (this.plannedLogId !== span.log.id || (this.isPlanCut && this.stretches.length === 0)) {
        const planned = await this.planner(span, range);
        this.stretches = (this.backward ? planned : planned.reverse()).slice(-MAX_PLANNED_STRETCHES);
        this.isPlanCut = planned.length > MAX_PLANNED_STRETCHES;
        this.plannedLogId = span.log.id;
      }
      const nearest = this.stretches.at(-1);
      if (!nearest) return undefined;
      const stretch = overlap(nearest, range);
      if (stretch.start < stretch.end) return stretch;
      this.stretches.pop();
    }
  }

  /** A log reads forward only, so this steps back by a stride that adapts until one read spans it. */
  private async readLast(log: Log, stretch: OffsetRange, maxBytes: number): Promise<Omit<Run, "engine">> {
    const { end } = stretch;
    for (;;) {
      const start = Math.max(stretch.start, end - this.strideOffsets);
      const run = await log.read(start, maxBytes, end).catch((error: unknown) => {
        // Damage is reported only once the batches after it have been read.
        if (hasCode(error, "DATA_DAMAGED") && end - start > 1) return undefined;
        throw error;
      });
      const batches = run && [...batchesIn(run)].reverse();
      if (run && batches && (await reaches(log, batches[0], end))) {
        if (run.length <= maxBytes / 2 && start > stretch.start) this.strideOffsets *= 2;
        return { batches, edge: run.length > 0 ? Math.min(start, baseOffsetOf(run)) : start };
      }
      this.strideOffsets = Math.ceil((end - start) / 2);
    }
  }
}

async function readFirst(log: Log, stretch: OffsetRange, maxBytes: number): Promise<Omit<Run, "engine">> {
  const batches = [...batchesIn(await log.read(stretch.start, maxBytes, stretch.end))];
  const last = batches.at(-1);
  return { batches, edge: last ? endOffsetOf(last) : stretch.end };
}

/** Whether no batch lies between `last` and `end`. */
async function reaches(log: Log, last: Buffer | undefined, end: number): Promise<boolean> {
  if (!last || endOffsetOf(last) >= end) return true;
  const [following] = await log.entries(endOffsetOf(last), 1);
  return !following || following.baseOffset >= end;
}
