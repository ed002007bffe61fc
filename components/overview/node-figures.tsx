import type { ReactNode } from "react";
import { TrafficFigures } from "../charts/traffic-figures";
import { useLive } from "../data/live";
import { countOf, formatAge, formatBytes, formatCount } from "../format/units";
import { Figure, FigureStrip } from "../ui/figures";

export function NodeFigures(): ReactNode {
  const { overview } = useLive();
  return (
    <FigureStrip label="Now">
      <TrafficFigures traffic={overview?.traffic} />
      <Figure
        label="Topics"
        href="/topics"
        value={overview && formatCount(overview.topics)}
        detail={overview && countOf(overview.partitions, "partition")}
      />
      <Figure
        label="On disk"
        href="/disk"
        value={overview && formatBytes(overview.usedBytes.kv + overview.usedBytes.segment)}
        detail={overview && `${formatBytes(overview.diskFreeBytes)} free`}
      />
      <Figure
        label="Connections"
        href="/clients"
        value={overview && formatCount(overview.connections)}
        detail={overview && `Node up ${formatAge(overview.time - overview.startedAt)}`}
      />
    </FigureStrip>
  );
}
