import type { ReactNode } from "react";
import type { TopicView } from "@/engine/admin/types";
import { TopicQueues } from "../queues/topic-queues";
import { GroupList, NoGroups } from "./group-list";

export function ConsumersTab({ topic: { name } }: { topic: TopicView }): ReactNode {
  return (
    <>
      <TopicQueues topic={name} />
      <GroupList
        filter={{ topic: name }}
        empty={<NoGroups title="No group reads this topic" topic={name} />}
      />
    </>
  );
}
