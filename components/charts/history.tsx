import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import {
  FINE_STEPS,
  METRICS_RANGES,
  type MetricsRange,
  SPAN_SECONDS,
  type StepSeconds,
} from "@/engine/admin/types";
import { POLL_MS, queryClient } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { Segmented } from "../ui/choice";
import type { History } from "./time-chart";

const SLOW_REFRESH_MS = 30_000;

function useRange(): MetricsRange {
  return useViewState().oneOf("range", METRICS_RANGES) ?? "5m";
}

export function RangePicker(): ReactNode {
  return (
    <Segmented
      label="Range"
      value={useRange()}
      options={METRICS_RANGES.map((range) => [range, range])}
      onChange={(range) => changeView({ range }, "replace")}
    />
  );
}

interface HistorySource<Point> {
  /** Tells it from every other history. */
  readonly key: string;
  load(range: MetricsRange): Promise<Point[]>;
  readonly steps?: StepSeconds;
  /**
   * The last second, where the live stream carries it. The shortest range then grows from the stream, and the
   * broker is not asked for all of it again and again.
   */
  readonly live?: Point | undefined;
}

/** The picked range of a history. */
export function useHistory<Point extends { time: number }>({
  key,
  load,
  steps = FINE_STEPS,
  live,
}: HistorySource<Point>): History<Point> {
  const range = useRange();
  const stepSeconds = steps[range];
  const { data, error } = useQuery({
    queryKey: ["history", key, range],
    queryFn: () => load(range),
    refetchInterval: live || range !== "5m" ? SLOW_REFRESH_MS : POLL_MS,
    structuralSharing: false,
  });

  useEffect(() => {
    if (range !== "5m" || !data || !live || live.time <= (data.at(-1)?.time ?? 0)) return;
    const kept = data.filter(({ time }) => time >= live.time - 1000 * SPAN_SECONDS[range]);
    queryClient.setQueryData(["history", key, range], [...kept, live]);
  }, [key, range, data, live]);

  return { range, stepSeconds, points: data, error, latest: live ?? data?.at(-1) };
}
