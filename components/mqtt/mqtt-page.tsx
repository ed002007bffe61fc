"use client";

import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { MQTT_DROP_REASONS, type MqttSummary, sumOf } from "@/engine/admin/types";
import { useLive } from "../data/live";
import { withQuery } from "../data/paths";
import { POLL_MS, trpc } from "../data/trpc";
import { showView, useViewState } from "../data/view-state";
import { formatBytes, formatCount, formatRate } from "../format/units";
import { Tabs } from "../ui/choice";
import { Figure, FigureStrip } from "../ui/figures";
import { Notice } from "../ui/notice";
import { DROP_LABELS } from "./labels";
import { RetainedTab } from "./retained-tab";
import { SessionsTab } from "./sessions-tab";
import { TreeTab } from "./tree-tab";

const TABS = [
  ["tree", "Topic tree"],
  ["sessions", "Sessions"],
  ["retained", "Retained"],
] as const;
const VIEWS = { tree: TreeTab, sessions: SessionsTab, retained: RetainedTab };

function DroppedFigure({ dropped }: { dropped: MqttSummary["dropped"] | undefined }): ReactNode {
  const counts = MQTT_DROP_REASONS.map((reason) => ({ reason, count: dropped?.[reason] ?? 0 }));
  const causes = counts
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count)
    .map(({ reason, count }) => `${formatCount(count)} ${DROP_LABELS[reason]}`)
    .join(", ");
  return (
    <Figure
      label="Dropped"
      value={dropped && formatCount(sumOf(counts, ({ count }) => count))}
      detail={causes ? <span title={causes}>{causes}</span> : "Since the start"}
    />
  );
}

function MqttFigures({ summary }: { summary: MqttSummary | undefined }): ReactNode {
  const traffic = useLive().overview?.traffic.byProtocol.mqtt;
  return (
    <FigureStrip label="MQTT now">
      <Figure
        label="Published"
        value={traffic && formatRate(traffic.messagesIn)}
        detail={traffic && `${formatRate(traffic.messagesOut)} delivered`}
      />
      <Figure
        label="Connections"
        value={summary && formatCount(summary.connections)}
        href="/clients?protocol=mqtt"
      />
      <Figure
        label="Sessions"
        value={summary && formatCount(summary.sessions)}
        detail={summary && `${formatCount(summary.offlineSessions)} offline`}
      />
      <Figure label="Subscriptions" value={summary && formatCount(summary.subscriptions)} />
      <Figure
        label="Retained"
        value={summary && formatCount(summary.retained)}
        detail={summary && formatBytes(summary.retainedBytes)}
      />
      <DroppedFigure dropped={summary?.dropped} />
    </FigureStrip>
  );
}

export function MqttPage(): ReactNode {
  const tab = useViewState().oneOf("tab", ["sessions", "retained"]) ?? "tree";
  const summary = useQuery(trpc.mqtt.summary.queryOptions(undefined, { refetchInterval: POLL_MS })).data;
  const View = VIEWS[tab];
  return (
    <>
      <MqttFigures summary={summary} />
      {summary?.incomplete && (
        <Notice tone="warning">A node is loading or did not answer, so this page may lack a part.</Notice>
      )}
      <Tabs
        label="Views of MQTT"
        value={tab}
        options={TABS}
        onChange={(next) => showView(withQuery("/mqtt", { tab: next === "tree" ? undefined : next }))}
      >
        <View />
      </Tabs>
    </>
  );
}
