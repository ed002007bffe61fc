"use client";

import { useQuery } from "@tanstack/react-query";
import Link from "next/link";
import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import type { TopicView } from "@/engine/admin/types";
import { ConsumersTab } from "../consumers/consumers-tab";
import { isForbidden } from "../data/errors";
import { topicOfPath, topicPath } from "../data/paths";
import { POLL_MS, trpc } from "../data/trpc";
import { changeView, showView, useViewState } from "../data/view-state";
import { MessagesTab } from "../messages/messages-tab";
import { SchemaScope } from "../messages/payload-format";
import { ResendDialog } from "../messages/publish-dialog";
import { SettingsTab } from "../settings/settings-tab";
import { StorageTab } from "../storage/storage-tab";
import { Card } from "../ui/card";
import { Tabs } from "../ui/choice";
import { Notice } from "../ui/notice";
import { Loaded, NotFound } from "../ui/states";
import { EngineHint } from "./engine-hint";
import { GraphsTab } from "./graphs-tab";
import { HoldsNotice } from "./holds-notice";
import { PartitionsTab } from "./partitions-tab";
import { TopicFigures } from "./topic-figures";

const TABS = {
  messages: { label: "Messages", Content: MessagesTab },
  graphs: { label: "Graphs", Content: GraphsTab },
  partitions: { label: "Partitions", Content: PartitionsTab },
  consumers: { label: "Consumers", Content: ConsumersTab },
  storage: { label: "Storage", Content: StorageTab },
  settings: { label: "Settings", Content: SettingsTab },
};

const TAB_NAMES = Object.keys(TABS) as (keyof typeof TABS)[];

const TROUBLE = {
  offline: "Some of this topic's partitions have no leader, so they take no reads or writes.",
  "under-replicated": "Some of this topic's replicas are out of sync, so it has fewer copies than it should.",
  damaged: "Some of this topic's stored data fails its checksum, and is not served.",
  failed: "A write to this topic's log failed. It takes no more until the node restarts.",
};

function TopicTabs({ topic }: { topic: TopicView }): ReactNode {
  const view = useViewState();
  const tab = view.oneOf("tab", TAB_NAMES) ?? "messages";
  const { Content } = TABS[tab];
  const [, partition, offset] = /^(\d+):(\d+)$/.exec(view.text("resend") ?? "")?.map(Number) ?? [];
  return (
    <>
      {topic.health !== "healthy" && (
        <Notice tone={topic.health === "under-replicated" ? "warning" : "critical"}>
          {TROUBLE[topic.health]}{" "}
          <Link href="/" className="link">
            The overview has the details.
          </Link>
        </Notice>
      )}
      <EngineHint topic={topic} />
      <HoldsNotice key={topic.name} topic={topic} />
      <Tabs
        label="Views of the topic"
        value={tab}
        options={TAB_NAMES.map((name) => [name, TABS[name].label])}
        onChange={(next) => showView(topicPath(topic.name, next === "messages" ? {} : { tab: next }))}
      >
        {/* A topic made again under the same name starts with nothing of the old one's on screen. */}
        <Content key={`${topic.createdAt} ${topic.name}`} topic={topic} />
      </Tabs>
      {partition !== undefined && offset !== undefined && (
        <ResendDialog
          topic={topic}
          place={{ name: topic.name, partition, offset }}
          onClose={() => changeView({ resend: undefined }, "replace")}
        />
      )}
    </>
  );
}

export function TopicPage(): ReactNode {
  const name = topicOfPath(usePathname()) ?? "";
  const query = useQuery(
    trpc.topics.get.queryOptions(
      { name },
      {
        // The answer lists every partition, so a very wide topic is asked about less often.
        refetchInterval: ({ state }) => Math.max(POLL_MS, 2 * (state.data?.partitionCount ?? 0)),
        enabled: name !== "",
      },
    ),
  );

  if (query.error?.data?.brokerCode === "TOPIC_NOT_FOUND") {
    return (
      <Card>
        <NotFound
          title="There is no topic of this name"
          description="It may have been deleted."
          list={["/topics", "topics"]}
        />
      </Card>
    );
  }
  return (
    <>
      {!isForbidden(query.error) && <TopicFigures topic={query.data} />}
      <Loaded query={query}>
        {(topic) => (
          <SchemaScope topicName={topic.schemaFormat && topic.name}>
            <TopicTabs topic={topic} />
          </SchemaScope>
        )}
      </Loaded>
    </>
  );
}
