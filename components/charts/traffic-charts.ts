/** Which lines each traffic chart draws. */
import {
  ENGINE_NAMES,
  type NodeTrafficPoint,
  PROTOCOLS,
  type Traffic,
  type TrafficPoint,
} from "@/engine/admin/types";
import { formatByteRate, formatLatency, formatRate } from "../format/units";
import { colorOf } from "../ui/labels";
import type { ChartSpec, Series } from "./time-chart";

const MESSAGES = { format: formatRate, unitBase: 1000 } as const;
const BYTES = { format: formatByteRate, unitBase: 1024 } as const;
const LATENCY = { format: formatLatency, unitBase: 1000 } as const;

type Line = [label: string, field: keyof Traffic];

function pair(main: Line, other: Line): Series<TrafficPoint>[] {
  return [
    { label: main[0], color: "var(--accent)", value: (point) => point[main[1]] },
    { label: other[0], color: "var(--outgoing)", value: (point) => point[other[1]] },
  ];
}

export const TOTAL_CHARTS: readonly ChartSpec<TrafficPoint>[] = [
  { title: "Messages", ...MESSAGES, series: pair(["In", "messagesIn"], ["Out", "messagesOut"]) },
  { title: "Bytes", ...BYTES, series: pair(["In", "bytesIn"], ["Out", "bytesOut"]) },
  { title: "Ack latency", ...LATENCY, series: pair(["p99", "ackP99Ms"], ["p50", "ackP50Ms"]) },
];

function splitCharts<Name extends Parameters<typeof colorOf>[0]>(
  names: readonly Name[],
  partsOf: (point: NodeTrafficPoint) => Record<Name, Traffic>,
): ChartSpec<NodeTrafficPoint>[] {
  const lines = (field: keyof Traffic): Series<NodeTrafficPoint>[] =>
    names.map((name) => ({
      label: name,
      color: colorOf(name),
      value: (point) => partsOf(point)[name][field],
    }));
  return [
    { title: "Messages in", ...MESSAGES, series: lines("messagesIn") },
    { title: "Bytes in", ...BYTES, series: lines("bytesIn") },
    { title: "Ack latency, p99", ...LATENCY, series: lines("ackP99Ms") },
    { title: "Messages out", ...MESSAGES, series: lines("messagesOut") },
    { title: "Bytes out", ...BYTES, series: lines("bytesOut") },
    { title: "Ack latency, p50", ...LATENCY, series: lines("ackP50Ms") },
  ];
}

export const ENGINE_CHARTS = splitCharts(ENGINE_NAMES, (point) => point.byEngine);
export const PROTOCOL_CHARTS = splitCharts(PROTOCOLS, (point) => point.byProtocol);
