"use client";

import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { ENGINE_NAMES, type TopicHealth, type TopicListRequest } from "@/engine/admin/types";
import { POLLED, trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Segmented } from "../ui/choice";
import { optionsOf } from "../ui/field";
import { HEALTH_LABELS } from "../ui/labels";
import { changeList, ListFilter, ListSearch } from "../ui/list-search";
import { describePage, PAGE_SIZE, Pager } from "../ui/pager";
import { Loaded, NotFound } from "../ui/states";
import { CreateDialog } from "./create-dialog";
import { NoTopics, NoTraffic } from "./first-message";
import { TOPIC_BULK } from "./topic-bulk";
import { TopicTable } from "./topic-table";

function EmptyList({ request }: { request: TopicListRequest }): ReactNode {
  if (request.search || request.engine || request.health || request.cursor) {
    return <NotFound title="No topic matches" list={["/topics", "topics"]} />;
  }
  return request.sort === "rate" ? <NoTraffic /> : <NoTopics />;
}

export function TopicsPage(): ReactNode {
  const view = useViewState();
  const request: TopicListRequest = {
    search: view.text("search"),
    engine: view.oneOf("engine", ENGINE_NAMES),
    health: view.oneOf("health", Object.keys(HEALTH_LABELS) as TopicHealth[]),
    sort: view.oneOf("sort", ["rate"]),
    cursor: view.text("cursor"),
    limit: PAGE_SIZE,
  };
  const query = useQuery(trpc.topics.list.queryOptions({ ...request, brief: true }, POLLED));

  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <ListSearch label="Search topics" placeholder="Search by name" search={request.search} />
        <ListFilter
          label="Engine"
          name="engine"
          any="Any engine"
          className="max-sm:flex-1 max-sm:basis-2/5"
          options={ENGINE_NAMES.map((engine) => [engine, engine])}
        />
        <ListFilter
          label="Health"
          name="health"
          any="Any health"
          className="max-sm:flex-1 max-sm:basis-2/5"
          options={optionsOf(HEALTH_LABELS)}
        />
        <Segmented
          label="Order"
          value={request.sort ?? "name"}
          options={[
            ["name", "By name"],
            ["rate", "Busiest"],
          ]}
          onChange={(sort) => changeList({ sort: sort === "rate" ? sort : undefined })}
        />
        <Button
          needs="operate"
          tone="primary"
          className="ml-auto"
          onClick={() => changeView({ create: 1 }, "replace")}
        >
          <Plus />
          Create topic
        </Button>
      </div>
      <Card>
        <Loaded query={query}>
          {({ items, total, nextCursor }) =>
            items.length === 0 ? (
              <EmptyList request={request} />
            ) : (
              <>
                <TopicTable topics={items} bulk={TOPIC_BULK} />
                <Pager nextCursor={nextCursor}>
                  {describePage({ items, total }, "topic")}
                  {request.sort === "rate" && " with traffic"}
                </Pager>
              </>
            )
          }
        </Loaded>
      </Card>
      {view.text("create") && <CreateDialog onClose={() => changeView({ create: undefined }, "replace")} />}
    </>
  );
}
