import { Activity } from "lucide-react";
import type { ReactNode } from "react";
import type { TopicView } from "@/engine/admin/types";
import { RangePicker, useHistory } from "../charts/history";
import { TimeChart } from "../charts/time-chart";
import { TOTAL_CHARTS } from "../charts/traffic-charts";
import { useLive } from "../data/live";
import { api } from "../data/trpc";
import { SendCommand } from "../topics/first-message";
import { Card } from "../ui/card";
import { EmptyState } from "../ui/states";

export function GraphsTab({ topic: { name } }: { topic: TopicView }): ReactNode {
  const history = useHistory({
    key: `topic ${name}`,
    load: (range) => api.topics.history.query({ name, range }),
    live: useLive().topicTraffic,
  });
  const quiet = history.points?.every(({ messagesIn, messagesOut }) => messagesIn + messagesOut === 0);
  return (
    <>
      <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-2">
        <p className="text-muted">A gap is a time that was not recorded, as when the node was down.</p>
        <RangePicker />
      </div>
      <div className="grid gap-4 lg:grid-cols-2 lg:*:first:col-span-2">
        {TOTAL_CHARTS.map((spec) => (
          <TimeChart key={spec.title} spec={spec} history={history} />
        ))}
      </div>
      {quiet && (
        <Card>
          <EmptyState
            icon={Activity}
            title="No traffic in this range"
            description="Send a message to see it move:"
          >
            <SendCommand topic={name} />
          </EmptyState>
        </Card>
      )}
    </>
  );
}
