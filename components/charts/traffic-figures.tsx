import type { ReactNode } from "react";
import type { Traffic } from "@/engine/admin/types";
import { formatByteRate, formatLatency, formatRate } from "../format/units";
import { Figure } from "../ui/figures";

/** Three cells of a `FigureStrip`. */
export function TrafficFigures({ traffic }: { traffic: Traffic | undefined }): ReactNode {
  return (
    <>
      <Figure
        label="Messages in"
        value={traffic && formatRate(traffic.messagesIn)}
        detail={traffic && formatByteRate(traffic.bytesIn)}
      />
      <Figure
        label="Messages out"
        value={traffic && formatRate(traffic.messagesOut)}
        detail={traffic && formatByteRate(traffic.bytesOut)}
      />
      <Figure
        label="Ack latency, p99"
        value={traffic && formatLatency(traffic.ackP99Ms)}
        detail={
          traffic && (traffic.ackP50Ms === null ? "No writes" : `p50 ${formatLatency(traffic.ackP50Ms)}`)
        }
      />
    </>
  );
}
