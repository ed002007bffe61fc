"use client";

import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { POLL_MS, trpc } from "../data/trpc";
import { DiskAlerts } from "../overview/attention";
import { Loaded } from "../ui/states";
import { DiskCharts } from "./disk-charts";
import { DiskFigures, NodeDisks } from "./disk-figures";
import { LargestTopics } from "./largest-topics";

/** In the order an operator asks: how long is left, what takes the space, and since when. */
export function DiskPage(): ReactNode {
  const query = useQuery(trpc.disk.usage.queryOptions({ limit: 20 }, { refetchInterval: POLL_MS }));
  return (
    <>
      <DiskFigures nodes={query.data?.nodes} />
      <DiskAlerts />
      <Loaded query={query}>
        {(usage) => (
          <>
            {usage.nodes.length > 1 && <NodeDisks nodes={usage.nodes} />}
            <LargestTopics usage={usage} />
          </>
        )}
      </Loaded>
      <DiskCharts />
    </>
  );
}
