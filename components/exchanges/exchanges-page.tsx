"use client";

import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { DEFAULT_EXCHANGE, type ExchangeView } from "@/engine/admin/types";
import { AmqpRowLink } from "../amqp/links";
import { ListToolbar } from "../amqp/list-toolbar";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { formatCount } from "../format/units";
import { Card } from "../ui/card";
import type { Column } from "../ui/data-table";
import { Dimmed, Tag } from "../ui/labels";
import { PagedTable } from "../ui/paged-table";
import { PAGE_SIZE } from "../ui/pager";
import { NotFound } from "../ui/states";
import { CreateExchangeDialog } from "./create-exchange-dialog";

export const typeOf = ({ type, arguments: { "x-delayed-type": routesAs } }: ExchangeView): string =>
  type === "x-delayed-message" ? `delayed ${routesAs}` : type;

export function featuresOf({ builtIn, durable, autoDelete, internal, alternate }: ExchangeView): string[] {
  return [
    builtIn && "built in",
    !durable && "transient",
    autoDelete && "auto-delete",
    internal && "internal",
    alternate !== null && "alternate",
  ].filter((feature) => feature !== false);
}

const COLUMNS: readonly Column<ExchangeView>[] = [
  {
    header: "Exchange",
    cell: (exchange) => <AmqpRowLink kind="exchange" to={exchange} />,
  },
  { header: "Type", className: "w-24 sm:w-36", cell: typeOf },
  {
    header: "Features",
    className: "max-md:hidden",
    cell: (exchange) => (
      <span className="flex gap-1">
        {featuresOf(exchange).map((feature) => (
          <Tag key={feature}>{feature}</Tag>
        ))}
        {exchange.delayed !== null && <Tag>{formatCount(exchange.delayed)} waiting</Tag>}
      </span>
    ),
  },
  {
    header: "Bindings",
    className: "w-22 text-right",
    cell: ({ name, bindings }) => (
      <Dimmed when={bindings === 0}>{name === DEFAULT_EXCHANGE ? "–" : formatCount(bindings)}</Dimmed>
    ),
  },
];

export function ExchangesPage(): ReactNode {
  const [search, vhost, cursor] = ["search", "vhost", "cursor"].map(useViewState().text);
  const query = useQuery(
    trpc.exchanges.list.queryOptions({ search, vhost, cursor, limit: PAGE_SIZE }, POLLED),
  );
  const [isCreating, setCreating] = useState(false);
  return (
    <>
      <ListToolbar noun="exchange" onCreate={() => setCreating(true)} />
      <Card>
        <PagedTable
          label="Exchanges"
          noun="exchange"
          query={query}
          columns={COLUMNS}
          empty={<NotFound title="No exchange matches" list={["/exchanges", "exchanges"]} />}
        />
      </Card>
      {isCreating && <CreateExchangeDialog givenVhost={vhost} onClose={() => setCreating(false)} />}
    </>
  );
}
