"use client";

import { useQuery } from "@tanstack/react-query";
import { Eraser, Trash2, Undo2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import type { QueueView } from "@/engine/admin/types";
import { usePageRef } from "../amqp/links";
import { RemovalDialog } from "../amqp/removal-dialog";
import { QueueLagTab } from "../consumers/queue-lag-tab";
import { apiCall } from "../data/api-call";
import { POLL_MS, trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { formatCount, formatRate } from "../format/units";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Tabs } from "../ui/choice";
import { Figure, FigureStrip } from "../ui/figures";
import { Notice } from "../ui/notice";
import { Loaded, NotFound } from "../ui/states";
import { PeekTab } from "./peek-tab";
import { QueueBindings, QueueConsumers, QueueDetails } from "./queue-tabs";
import { RedriveDialog } from "./redrive-dialog";

const TABS = {
  messages: { label: "Messages", Content: PeekTab },
  lag: { label: "Lag", Content: QueueLagTab },
  consumers: { label: "Consumers", Content: QueueConsumers },
  bindings: { label: "Bindings", Content: QueueBindings },
  details: { label: "Details", Content: QueueDetails },
};
const TAB_NAMES = Object.keys(TABS) as (keyof typeof TABS)[];

function Figures({ queue }: { queue: QueueView | undefined }): ReactNode {
  const figures = queue?.figures;
  // A queue counts offsets, and in a topic that others write not every offset need be a message.
  const { data: topic } = useQuery(
    trpc.topics.get.queryOptions(
      { name: queue?.topic ?? "" },
      { enabled: Boolean(queue?.topic && !queue.ownsTopic) },
    ),
  );
  const shown = (value: number | undefined, format = formatCount): ReactNode =>
    queue && (value === undefined ? "–" : format(value));
  const { rates, totals } = figures ?? {};
  return (
    <FigureStrip label="The queue now">
      <Figure
        label={topic?.messagesEstimated ? "Ready, at most" : "Ready"}
        value={shown(figures?.ready)}
        detail="Waiting for a consumer"
      />
      <Figure label="Unacked" value={shown(figures?.unacked)} detail="With consumers" />
      <Figure
        label="Consumers"
        value={shown(figures?.consumerCount)}
        detail={queue && `A ${queue.type} queue`}
      />
      <Figure label="In" value={shown(rates?.published, formatRate)} detail="Over the last seconds" />
      <Figure
        label="Delivered"
        value={shown(rates?.delivered, formatRate)}
        detail={totals && `${formatCount(totals.redelivered)} redelivered`}
      />
      <Figure
        label="Acked"
        value={shown(rates?.acked, formatRate)}
        detail={totals && `${formatCount(totals.acked)} in all`}
      />
    </FigureStrip>
  );
}

function QueueDetail({ queue }: { queue: QueueView }): ReactNode {
  const { id, name, vhost, figures } = queue;
  const router = useRouter();
  const tab = useViewState().oneOf("tab", TAB_NAMES) ?? "messages";
  const { Content } = TABS[tab];
  const [dialog, setDialog] = useState<"redrive" | "purge" | "delete">();
  // By its id, so that a queue made again under the name is not the one that goes.
  const ref = { name: id, vhost };
  const close = (): void => setDialog(undefined);
  return (
    <>
      {!figures && <Notice tone="critical">The node that this queue lives on does not answer.</Notice>}
      {figures?.problem && <Notice tone="warning">{figures.problem}</Notice>}
      <div className="flex flex-wrap items-center gap-2">
        <Button needs="operate" onClick={() => setDialog("redrive")}>
          <Undo2 />
          Redrive
        </Button>
        <Button needs="operate" onClick={() => setDialog("purge")}>
          <Eraser />
          Purge
        </Button>
        <Button needs="operate" onClick={() => setDialog("delete")}>
          <Trash2 />
          Delete
        </Button>
        {vhost !== "/" && (
          <span className="wrap-anywhere ml-auto text-muted">In the virtual host {vhost}</span>
        )}
      </div>
      <Tabs
        label="Views of the queue"
        value={tab}
        options={TAB_NAMES.map((each) => [each, TABS[each].label])}
        onChange={(next) => changeView({ tab: next === "messages" ? undefined : next })}
      >
        <Content queue={queue} />
      </Tabs>
      {dialog === "redrive" && <RedriveDialog queue={queue} onClose={close} />}
      {dialog === "purge" && (
        <RemovalDialog
          onClose={close}
          title={`Purge ${name}?`}
          action="Purge queue"
          call={apiCall("queues.purge", ref)}
        />
      )}
      {dialog === "delete" && (
        <RemovalDialog
          onClose={close}
          title={`Delete ${name}?`}
          action="Delete queue"
          call={apiCall("queues.delete", ref)}
          onDone={() => router.push("/queues")}
        />
      )}
    </>
  );
}

export function QueuePage(): ReactNode {
  const ref = usePageRef();
  const query = useQuery(
    trpc.queues.get.queryOptions(ref, { refetchInterval: POLL_MS, enabled: ref.name !== "" }),
  );
  if (query.error?.data?.code === "NOT_FOUND") {
    return (
      <Card>
        <NotFound title="There is no queue of this name" list={["/queues", "queues"]} />
      </Card>
    );
  }
  return (
    <>
      <Figures queue={query.data} />
      <Loaded query={query}>{(queue) => <QueueDetail key={queue.id} queue={queue} />}</Loaded>
    </>
  );
}
