import { useQuery } from "@tanstack/react-query";
import Link from "next/link";
import type { ReactNode } from "react";
import { POLL_MS, trpc } from "../data/trpc";
import { NoTraffic } from "../topics/first-message";
import { TopicTable } from "../topics/topic-table";
import { Card } from "../ui/card";
import { Loaded } from "../ui/states";

export function BusiestTopics(): ReactNode {
  const query = useQuery(
    trpc.topics.list.queryOptions({ sort: "rate", limit: 5, brief: true }, { refetchInterval: POLL_MS }),
  );
  return (
    <Card
      title="Busiest topics"
      actions={
        <Link href="/topics?sort=rate" className="link">
          All with traffic
        </Link>
      }
    >
      <Loaded query={query}>
        {({ items }) => (items.length > 0 ? <TopicTable topics={items} /> : <NoTraffic />)}
      </Loaded>
    </Card>
  );
}
