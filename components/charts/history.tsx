import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import type { MetricsRange } from "@/engine/admin/types";
import { queryClient } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { Segmented } from "../ui/choice";
import { RANGES } from "./axes";
import type { History } from "./time-chart";

const RANGE_NAMES = Object.keys(RANGES) as MetricsRange[];
const REFRESH_MS = 30_000;

export function useRange(): MetricsRange {
  return useViewState().oneOf("range", RANGE_NAMES) ?? "5m";
}

export function RangePicker(): ReactNode {
  return (
    <Segmented
      label="Range"
      value={useRange()}
      options={RANGE_NAMES.map((range) => [range, range])}
      onChange={(range) => changeView({ range }, "replace")}
    />
  );
}

/**
 * The picked range of the node's or one topic's traffic. The shortest has a point a second, as the live stream
 * does, so it grows from the stream and the broker is not asked for all of it again each second.
 */
export function useHistory<Point extends { time: number }>(
  topic: string | null,
  load: (range: MetricsRange) => Promise<Point[]>,
  latest: Point | undefined,
): History<Point> {
  const range = useRange();
  const { data, error } = useQuery({
    queryKey: ["history", topic, range],
    queryFn: () => load(range),
    refetchInterval: REFRESH_MS,
    structuralSharing: false,
  });

  useEffect(() => {
    if (range !== "5m" || !data || !latest || latest.time <= (data.at(-1)?.time ?? 0)) return;
    const kept = data.filter(({ time }) => time >= latest.time - RANGES[range].spanMs);
    queryClient.setQueryData(["history", topic, range], [...kept, latest]);
  }, [topic, range, data, latest]);

  return { range, points: data, error, latest };
}
