import type { ReactNode } from "react";
import type { TopicView } from "@/engine/admin/types";
import { TrafficFigures } from "../charts/traffic-figures";
import { useLive } from "../data/live";
import { countOf, formatBytes, formatDuration } from "../format/units";
import { formatMessageCount } from "../topics/topic-table";
import { Figure, FigureStrip } from "../ui/figures";
import { EngineLabel } from "../ui/labels";

function describeRetention({ origin, cleanupPolicy, retentionMs, retentionBytes }: TopicView): string {
  if (origin === "queue") return "Kept until settled";
  if (cleanupPolicy === "compact") return "Newest of each key";
  if (retentionMs >= 0) return `Kept ${retentionBytes >= 0 ? "up to " : ""}${formatDuration(retentionMs)}`;
  return retentionBytes >= 0 ? `Up to ${formatBytes(retentionBytes)} a partition` : "Kept without limit";
}

export function TopicFigures({ topic }: { topic: TopicView | undefined }): ReactNode {
  const { topicTraffic } = useLive();
  return (
    <FigureStrip label="Now">
      <Figure
        label="Engine"
        value={topic && <EngineLabel engine={topic.storage.engine} />}
        detail={topic && (topic.storage.source === "policy" ? "Picked by the policy" : "Overridden")}
      />
      <Figure
        label={topic?.messagesEstimated ? "Messages, estimated" : "Messages"}
        value={topic && formatMessageCount(topic)}
        detail={topic && `In ${countOf(topic.partitions.length, "partition")}`}
      />
      <Figure
        label="Size"
        value={topic && formatBytes(topic.bytes)}
        detail={topic && describeRetention(topic)}
      />
      <TrafficFigures traffic={topicTraffic} />
    </FigureStrip>
  );
}
