"use client";

import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { DEFAULT_EXCHANGE, type ExchangeView } from "@/engine/admin/types";
import { BindingsCard } from "../amqp/bindings-card";
import { textOfFields } from "../amqp/field-editor";
import { AmqpLink, usePageRef } from "../amqp/links";
import { RemovalDialog } from "../amqp/removal-dialog";
import { apiCall } from "../data/api-call";
import { POLL_MS, trpc } from "../data/trpc";
import { formatCount } from "../format/units";
import { Button } from "../ui/button";
import { Card, Facts } from "../ui/card";
import { Loaded, NotFound } from "../ui/states";
import { featuresOf, typeOf } from "./exchanges-page";
import { RouteTester } from "./route-tester";

function ExchangeDetail({ exchange }: { exchange: ExchangeView }): ReactNode {
  const { id, name, vhost, builtIn, alternate, delayed } = exchange;
  const router = useRouter();
  const [isDeleting, setDeleting] = useState(false);
  const facts = {
    Type: typeOf(exchange),
    "Virtual host": vhost,
    Features: featuresOf(exchange).join(", ") || "durable",
    Arguments: textOfFields(exchange.arguments) || "–",
    ...(alternate !== null && {
      "Alternate exchange": <AmqpLink kind="exchange" to={{ vhost, name: alternate }} />,
    }),
    ...(delayed !== null && { "Messages waiting": formatCount(delayed) }),
  };
  return (
    <>
      <Card className="flex flex-wrap items-center gap-4 p-4">
        <div className="min-w-0 flex-1 basis-72">
          <Facts facts={facts} />
        </div>
        {!builtIn && (
          <Button needs="operate" onClick={() => setDeleting(true)}>
            <Trash2 />
            Delete
          </Button>
        )}
      </Card>
      <RouteTester exchange={exchange} />
      {name !== DEFAULT_EXCHANGE && (
        <>
          <BindingsCard
            title="Sends to"
            filter={{ vhost, source: id }}
            empty="No queue or exchange is bound to it."
          />
          <BindingsCard
            title="Receives from"
            filter={{ vhost, exchange: id }}
            empty="No other exchange sends to it."
          />
        </>
      )}
      {isDeleting && (
        <RemovalDialog
          title={`Delete ${name}?`}
          action="Delete exchange"
          call={apiCall("exchanges.delete", { name: id, vhost })}
          onDone={() => router.push("/exchanges")}
          onClose={() => setDeleting(false)}
        />
      )}
    </>
  );
}

export function ExchangePage(): ReactNode {
  const ref = usePageRef();
  const query = useQuery(
    trpc.exchanges.get.queryOptions(ref, { refetchInterval: POLL_MS, enabled: ref.name !== "" }),
  );
  return query.error?.data?.code === "NOT_FOUND" ? (
    <Card>
      <NotFound title="There is no exchange of this name" list={["/exchanges", "exchanges"]} />
    </Card>
  ) : (
    <Loaded query={query}>{(exchange) => <ExchangeDetail key={exchange.id} exchange={exchange} />}</Loaded>
  );
}
