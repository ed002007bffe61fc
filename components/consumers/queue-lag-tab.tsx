import type { ReactNode } from "react";
import type { QueueView } from "@/engine/admin/types";
import { RangePicker } from "../charts/history";
import { api } from "../data/trpc";
import { Card, Facts } from "../ui/card";
import { Notice } from "../ui/notice";
import { causeInQueue } from "./causes";
import { formatBehind, formatCatchUp, formatKnown } from "./labels";
import { LagCharts } from "./lag-charts";

export function QueueLagTab({ queue }: { queue: QueueView }): ReactNode {
  const { id, vhost, figures } = queue;
  const cause = causeInQueue(queue);
  const now =
    queue.lag && figures
      ? { ...queue.lag, lag: figures.ready + figures.unacked, memberCount: figures.consumerCount }
      : undefined;
  return (
    <>
      {cause && <Notice tone="warning">{cause}</Notice>}
      <Card className="flex flex-wrap items-center justify-between gap-4 p-4">
        <div className="min-w-64 flex-1">
          <Facts
            facts={{
              "Ready or unacked": formatKnown(now?.lag ?? null),
              Behind: formatBehind(now?.secondsBehind ?? null),
              "Catches up in": now ? formatCatchUp(now) : "–",
            }}
          />
        </div>
        <RangePicker />
      </Card>
      <LagCharts
        of={`queue ${id}`}
        load={(range) => api.queues.history.query({ name: id, vhost, range })}
        now={now}
      />
    </>
  );
}
