import type { ReactNode } from "react";
import type { MqttDropReason, PayloadView, SessionSummary } from "@/engine/admin/types";
import { readableText } from "../format/bytes";
import { formatDateTime } from "../format/time";
import { formatAge, formatBytes } from "../format/units";
import { StatusDot } from "../ui/labels";

export const DROP_LABELS: Readonly<Record<MqttDropReason, string>> = {
  slow: "for slow subscribers",
  tooLarge: "too large for a client",
  expired: "expired",
  gone: "removed before delivery",
  notStored: "refused by their topic",
};

/** For one line. */
export function Payload({ payload }: { payload: PayloadView }): ReactNode {
  const text = readableText(payload.value, payload.encoding);
  if (text) return <span className="font-mono text-xs">{payload.truncated ? `${text}…` : text}</span>;
  return (
    <span className="text-muted text-xs">
      {payload.valueBytes === 0 ? "empty" : `binary, ${formatBytes(payload.valueBytes)}`}
    </span>
  );
}

export function Age({ time }: { time: number }): ReactNode {
  return <span title={formatDateTime(time)}>{formatAge(Math.max(0, Date.now() - time))}</span>;
}

export const formatUntil = (time: number): string => `in ${formatAge(Math.max(0, time - Date.now()))}`;

export function formatExpiry({ expirySeconds, expiresAt }: SessionSummary): string {
  if (expiresAt !== null) return formatUntil(expiresAt);
  if (expirySeconds === null) return "never";
  return expirySeconds === 0 ? "on disconnect" : `${formatAge(1000 * expirySeconds)} offline`;
}

export function SessionState({ node }: Pick<SessionSummary, "node">): ReactNode {
  return (
    <span className="inline-flex items-center gap-1.5">
      <StatusDot tone={node === null ? "warning" : "good"} />
      {node === null ? "Offline" : "Connected"}
    </span>
  );
}
