"use client";

import { useQuery } from "@tanstack/react-query";
import { Cable } from "lucide-react";
import type { ReactNode } from "react";
import type { ClientListRequest } from "@/engine/admin/types";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { kcatBroker } from "../format/commands";
import { Card } from "../ui/card";
import { Segmented } from "../ui/choice";
import { ClientCommand } from "../ui/client-command";
import { optionsOf } from "../ui/field";
import { changeList, ListFilter, ListSearch } from "../ui/list-search";
import { Notice } from "../ui/notice";
import { describePage, PAGE_SIZE, Pager } from "../ui/pager";
import { EmptyState, Loaded, NotFound } from "../ui/states";
import { ClientTable } from "./client-table";

const PROTOCOL_LABELS = { kafka: "Kafka", mqtt: "MQTT", amqp: "AMQP" };

function NodeFilter(): ReactNode {
  const nodes = useQuery(trpc.node.cluster.queryOptions()).data?.nodes ?? [];
  if (nodes.length < 2) return null;
  return (
    <ListFilter
      label="Node"
      name="node"
      any="Any node"
      options={nodes.map(({ id }) => [`${id}`, `Node ${id}`])}
    />
  );
}

function EmptyList({ request }: { request: ClientListRequest }): ReactNode {
  if (request.search || request.protocol || request.node !== undefined || request.cursor) {
    return <NotFound title="No connection matches" list={["/clients", "connections"]} />;
  }
  return (
    <EmptyState
      icon={Cable}
      title="No client is connected"
      description="This one stays, and sends each line that you type:"
    >
      <ClientCommand of={(node) => `kcat -P ${kcatBroker(node)} -t greetings`} />
    </EmptyState>
  );
}

export function ClientsPage(): ReactNode {
  const view = useViewState();
  const request: ClientListRequest = {
    search: view.text("search"),
    node: view.count("node"),
    protocol: view.oneOf("protocol", ["kafka", "mqtt", "amqp"]),
    sort: view.oneOf("sort", ["rate"]),
    cursor: view.text("cursor"),
    limit: PAGE_SIZE,
  };
  const query = useQuery(trpc.clients.list.queryOptions(request, POLLED));

  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <ListSearch
          label="Search clients"
          placeholder="Client id, user, software, address"
          search={request.search}
        />
        <ListFilter
          label="Protocol"
          name="protocol"
          any="Any protocol"
          options={optionsOf(PROTOCOL_LABELS)}
        />
        <NodeFilter />
        <Segmented
          label="Order"
          value={request.sort ?? "node"}
          options={[
            ["node", "By node"],
            ["rate", "Busiest"],
          ]}
          onChange={(sort) => changeList({ sort: sort === "rate" ? sort : undefined })}
        />
      </div>
      {query.data?.silentNodes.map((node) => (
        <Notice key={node} tone="warning">
          Node {node} did not answer, so its connections are missing.
        </Notice>
      ))}
      <Card>
        <Loaded query={query}>
          {({ items, total, nextCursor }) =>
            items.length === 0 ? (
              <EmptyList request={request} />
            ) : (
              <>
                <ClientTable clients={items} />
                <Pager nextCursor={nextCursor}>{describePage({ items, total }, "connection")}</Pager>
              </>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
