/**
 * The two steps of a scan that need a partition's log. Both speak of offsets alone and keep no state, so any
 * replica that leads can take the next step.
 */
import { hasCode } from "../../common/errors";
import { baseOffsetOf, batchesIn, endOffsetOf } from "../../records/batch-header";
import { type OffsetRange, overlap } from "../../storage/key-index/offset-range";
import type { KeyIndex, Term } from "../../storage/key-index/types";
import type { EngineName, Log } from "../../storage/types";
import type { Partition, Span } from "../../topics/types";

/** A plan with more stretches is cut here, and made again when these are read. */
const MAX_PLANNED_STRETCHES = 4096;

interface Direction {
  /** Not empty. The scan stands at its end if it goes backward, and else at its start. */
  readonly range: OffsetRange;
  readonly backward: boolean;
}

export interface PlanRequest extends Direction {
  readonly from: number;
  readonly term: Term | undefined;
}

/** Up to `edge`, or down to it, nothing that the query wants lies outside the stretches. */
export interface Plan {
  /** The nearest is last. */
  readonly stretches: OffsetRange[];
  readonly edge: number;
}

export interface RunRequest extends Direction {
  readonly maxBytes: number;
  /** How far back a backward read starts. */
  readonly strideOffsets: number;
}

export interface Run {
  /** In the order of the scan. They may reach beyond the range asked for. */
  readonly batches: Buffer[];
  /** With these batches, the scan has covered everything up to here, or down to here. */
  readonly edge: number;
  readonly engine: EngineName;
  /** For the next request. */
  readonly strideOffsets?: number;
  /** Of the batches that were read and left out. */
  readonly siftedBytes?: number;
}

export const farEdgeOf = ({ range, backward }: Direction): number => (backward ? range.start : range.end);

export const emptyRun = ({ topic }: Partition, edge: number): Run => ({
  batches: [],
  edge,
  engine: topic.storage.engine,
});

export async function planSpan(
  partition: Partition,
  request: PlanRequest,
  keyIndex: KeyIndex,
): Promise<Plan> {
  const { backward, from, term } = request;
  const { span, range } = nearestSpan(partition, request);
  const edge = farEdgeOf({ range, backward });
  if (!span) return { stretches: [], edge };
  const start = from > 0 ? Math.max(range.start, await span.log.seekTime(from)) : range.start;
  if (start >= range.end) return { stretches: [], edge };
  const left = { start, end: range.end };
  const found = term ? await keyIndex.find(span.engine, span.log, term, left) : [left];
  const stretches = (backward ? found : found.reverse()).slice(-MAX_PLANNED_STRETCHES);
  const isCut = found.length > MAX_PLANNED_STRETCHES;
  return { stretches, edge: isCut ? farEdgeOf({ range: stretches[0] as OffsetRange, backward }) : edge };
}

export async function readRun(partition: Partition, request: RunRequest): Promise<Run> {
  const view = partition.hasTransactions ? await partition.stableView() : undefined;
  const { span, range } = nearestSpan(partition, request);
  const inSpan = { ...request, range };
  if (!span) return emptyRun(partition, farEdgeOf(inSpan));
  const run = { ...(await (request.backward ? readLast : readFirst)(span.log, inSpan)), engine: span.engine };
  return view ? keepBatches(run, (batch) => view.shows(batch)) : run;
}

export function keepBatches(run: Run, isKept: (batch: Buffer) => boolean): Run {
  const batches: Buffer[] = [];
  let { siftedBytes = 0 } = run;
  for (const batch of run.batches) {
    if (isKept(batch)) batches.push(batch);
    else siftedBytes += batch.length;
  }
  return { ...run, batches, siftedBytes };
}

/** With the part of the range that lies in it. */
function nearestSpan(
  { spans }: Partition,
  { range, backward }: Direction,
): { span?: Span; range: OffsetRange } {
  const span = backward
    ? spans.findLast(({ startOffset }) => startOffset < range.end)
    : spans.find(({ endOffset }) => endOffset > range.start);
  if (!span) return { range };
  const inSpan = overlap(range, { start: span.startOffset, end: span.endOffset });
  return inSpan.start < inSpan.end ? { span, range: inSpan } : { range: inSpan };
}

async function readFirst(log: Log, { range, maxBytes }: RunRequest): Promise<Omit<Run, "engine">> {
  const batches = [...batchesIn(await log.read(range.start, maxBytes, range.end))];
  const last = batches.at(-1);
  return { batches, edge: last ? endOffsetOf(last) : range.end };
}

/** A log reads forward only, so this steps back by a stride that adapts until one read spans it. */
async function readLast(log: Log, request: RunRequest): Promise<Omit<Run, "engine">> {
  const { range, maxBytes } = request;
  const { end } = range;
  for (let { strideOffsets } = request; ; ) {
    const start = Math.max(range.start, end - strideOffsets);
    const run = await log.read(start, maxBytes, end).catch((error: unknown) => {
      // Damage is reported only once the batches after it have been read.
      if (hasCode(error, "DATA_DAMAGED") && end - start > 1) return undefined;
      throw error;
    });
    const batches = run && [...batchesIn(run)].reverse();
    if (run && batches && (await reaches(log, batches[0], end))) {
      if (run.length <= maxBytes / 2 && start > range.start) strideOffsets *= 2;
      return { batches, edge: run.length > 0 ? Math.min(start, baseOffsetOf(run)) : start, strideOffsets };
    }
    strideOffsets = Math.ceil((end - start) / 2);
  }
}

/** Whether no batch lies between `last` and `end`. */
async function reaches(log: Log, last: Buffer | undefined, end: number): Promise<boolean> {
  if (!last || endOffsetOf(last) >= end) return true;
  const [following] = await log.entries(endOffsetOf(last), 1);
  return !following || following.baseOffset >= end;
}
