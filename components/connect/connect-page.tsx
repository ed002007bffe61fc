"use client";

import { useQuery } from "@tanstack/react-query";
import Link from "next/link";
import type { ReactNode } from "react";
import { countBetween, gapsOf, PROTOCOLS, type Protocol } from "@/engine/admin/types";
import { useLive } from "../data/live";
import { topicPath } from "../data/paths";
import { trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { countOf } from "../format/units";
import { Card } from "../ui/card";
import { Tabs } from "../ui/choice";
import { ClientCommand } from "../ui/client-command";
import { colorOf, Swatch } from "../ui/labels";
import { Notice } from "../ui/notice";
import { Addresses } from "./addresses";
import { SNIPPETS } from "./snippets";

const ARRIVAL_POLL_MS = 1000;

function Arrival({ name }: { name: string }): ReactNode {
  const { data } = useQuery(trpc.topics.get.queryOptions({ name }, { refetchInterval: ARRIVAL_POLL_MS }));
  // Offsets, since a queue's topic lets go of what has been consumed.
  const count = data?.partitions.reduce(
    (total, each) => total + (each.available ? countBetween(gapsOf(each), 0, each.endOffset) : 0),
    0,
  );
  if (!count) return <Notice tone="info">Waiting for a message in {name}…</Notice>;
  return (
    <Notice
      tone="good"
      action={
        <Link href={topicPath(name)} prefetch={false} className="link shrink-0">
          Open topic
        </Link>
      }
    >
      {countOf(count, "message has", "messages have")} arrived in {name}.
    </Notice>
  );
}

function Steps({ protocol }: { protocol: Protocol }): ReactNode {
  const { tools, topic, send, receive } = SNIPPETS[protocol];
  return (
    <>
      <Card title="Send a message" description={`It needs the package ${tools}.`}>
        <div className="flex flex-col gap-3 px-4 pb-4">
          <ClientCommand of={send} />
          <Arrival name={topic} />
        </div>
      </Card>
      <Card title="Read it back">
        <div className="px-4 pb-4">
          <ClientCommand of={receive} />
        </div>
      </Card>
    </>
  );
}

export function ConnectPage(): ReactNode {
  const protocol = useViewState().oneOf("tab", PROTOCOLS) ?? "kafka";
  const { overview } = useLive();
  return (
    <div className="flex max-w-4xl flex-col gap-4">
      <Tabs
        label="Protocol"
        value={protocol}
        options={PROTOCOLS.map((each) => [
          each,
          <span key={each} className="flex items-center gap-1.5">
            <Swatch color={colorOf(each)} />
            {SNIPPETS[each].label}
          </span>,
        ])}
        onChange={(tab) => changeView({ tab })}
      >
        <Steps protocol={protocol} />
      </Tabs>
      {overview && <Addresses addresses={overview.addresses} tls={overview.tls} />}
    </div>
  );
}
