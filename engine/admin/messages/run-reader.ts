import { isCompressed } from "../../records/read-records";
import { type OffsetRange, overlap } from "../../storage/key-index/offset-range";
import { LeaderRead } from "../../topics/routing/leader-read";
import type { Partition } from "../../topics/types";
import type { Broker } from "../../types";
import type { RecordFilter } from "./record-filter";
import {
  emptyRun,
  farEdgeOf,
  keepBatches,
  type Plan,
  type PlanRequest,
  planSpan,
  type Run,
  type RunRequest,
  readRun,
} from "./span-reads";

const FIRST_STRIDE_OFFSETS = 64;

interface SiftedRunRequest extends RunRequest {
  /** Bytes that every wanted record holds. */
  readonly needle: Buffer | undefined;
}

/** Reaches the log of a partition's leader. */
export interface RunSource {
  readonly plans: LeaderRead<PlanRequest, Plan>;
  readonly runs: LeaderRead<SiftedRunRequest, Run>;
}

export function createRunSource(broker: Broker): RunSource {
  return {
    plans: new LeaderRead(broker, "messages.plan", (partition, request) =>
      planSpan(partition, request, broker.keyIndex),
    ),
    runs: new LeaderRead<SiftedRunRequest, Run>(broker, "messages.run", readRun, sift),
  };
}

/** Keeps a search for text from sending the whole log to another node. */
function sift(run: Run, { needle }: SiftedRunRequest): Run {
  return needle ? keepBatches(run, (batch) => isCompressed(batch) || batch.includes(needle)) : run;
}

export interface RunOptions {
  readonly source: RunSource;
  readonly filter: RecordFilter;
  readonly backward: boolean;
}

/** Reads a partition's batches from either end of a range, across spans, where the indexes say to look. */
export class RunReader {
  private plan: Plan | undefined;
  private strideOffsets = FIRST_STRIDE_OFFSETS;

  constructor(
    private readonly partition: Partition,
    private readonly options: RunOptions,
  ) {}

  /** Plans the first span ahead of `next`, so that several partitions can do so at once. */
  async prepare(range: OffsetRange): Promise<void> {
    if (range.start < range.end) await this.planFor(range);
  }

  /** `range` is not empty, and only shrinks from call to call. */
  async next(range: OffsetRange, maxBytes: number): Promise<Run> {
    const { source, filter, backward } = this.options;
    const { stretches, edge } = await this.planFor(range);
    for (let nearest = stretches.at(-1); nearest; stretches.pop(), nearest = stretches.at(-1)) {
      const stretch = overlap(nearest, range);
      if (stretch.start >= stretch.end) continue;
      const { strideOffsets } = this;
      const request = { range: stretch, backward, maxBytes, strideOffsets, needle: filter.needle };
      const run = await source.runs.call(this.partition, request);
      this.strideOffsets = run.strideOffsets ?? strideOffsets;
      // A stretch may name only the start of a batch, which the scan can leave half read.
      nearest.end = Math.max(nearest.end, run.edge);
      return run;
    }
    return emptyRun(this.partition, edge);
  }

  private async planFor(range: OffsetRange): Promise<Plan> {
    const { source, filter, backward } = this.options;
    const { plan } = this;
    if (plan && (backward ? plan.edge < range.end : plan.edge > range.start)) return plan;
    const { from, term } = filter;
    this.plan =
      term || from > 0
        ? await source.plans.call(this.partition, { range: { ...range }, backward, from, term })
        : { stretches: [{ ...range }], edge: farEdgeOf({ range, backward }) };
    return this.plan;
  }
}
