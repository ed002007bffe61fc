import type { ReactNode } from "react";
import type { ConsumerGroupView } from "@/engine/admin/types";
import { countOf, formatCount, formatRate } from "../format/units";
import { Figure, FigureStrip } from "../ui/figures";
import { formatBehind, formatCatchUp, formatKnown, StateLabel } from "./labels";

function describeProtocol({ protocol, protocolType, assignor }: ConsumerGroupView): string {
  if (protocolType === "") return "It only keeps offsets";
  const kind = protocolType === "consumer" ? protocol : protocolType;
  return assignor ? `${kind} protocol, ${assignor}` : `${kind} protocol`;
}

export function GroupFigures({ group }: { group: ConsumerGroupView | undefined }): ReactNode {
  return (
    <FigureStrip label="The group now">
      <Figure
        label="State"
        value={group && <StateLabel state={group.state} />}
        detail={group && `Coordinated by node ${group.coordinator}`}
      />
      <Figure
        label="Members"
        value={group && formatCount(group.memberCount)}
        detail={group && describeProtocol(group)}
      />
      <Figure
        label="Lag"
        value={group && formatKnown(group.lag)}
        detail={group && `In ${countOf(group.partitions.length, "partition")}`}
      />
      <Figure label="Behind" value={group && formatBehind(group.secondsBehind)} detail="Oldest uncommitted" />
      <Figure
        label="Consuming"
        value={group && (group.consumedPerSecond === null ? "–" : formatRate(group.consumedPerSecond))}
        detail="Over the last minute"
      />
      <Figure label="Catches up in" value={group && formatCatchUp(group)} detail="At that pace" />
    </FigureStrip>
  );
}
