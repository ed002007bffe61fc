import { useQuery } from "@tanstack/react-query";
import { ArrowRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useDebounce } from "use-debounce";
import { DEFAULT_EXCHANGE, type ExchangeView, type RouteView } from "@/engine/admin/types";
import { Condition, Destination } from "../amqp/bindings-card";
import { FieldEditor, type FieldRows, fieldsOf } from "../amqp/field-editor";
import { AmqpLink } from "../amqp/links";
import { api, POLLED } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { countOf, formatDuration } from "../format/units";
import { Card } from "../ui/card";
import { Field, Input } from "../ui/field";
import { Tag } from "../ui/labels";
import { Cautions, Notice } from "../ui/notice";
import { ErrorNotice, Skeleton } from "../ui/states";

const TYPING_PAUSE_MS = 150;
const MAX_SHOWN = 20;

function Step({ children }: { children: ReactNode }): ReactNode {
  return <li className="wrap-anywhere flex flex-wrap items-center gap-x-1.5 pl-4">{children}</li>;
}

function Hop({ hop, vhost }: { hop: RouteView["hops"][number]; vhost: string }): ReactNode {
  const { exchange, type, bindings, alternate, delayMs } = hop;
  const arrow = <ArrowRight aria-label="to" className="size-3.5 text-muted" />;
  const ending = exchange === DEFAULT_EXCHANGE ? "To the queue that the key names" : "No binding matches";
  return (
    <li>
      <span className="wrap-anywhere font-medium">{exchange}</span> <Tag>{type}</Tag>{" "}
      {delayMs > 0 && <Tag>after {formatDuration(delayMs)}</Tag>}
      <ul className="mt-1 ml-1 flex flex-col gap-1 border-l">
        {bindings.slice(0, MAX_SHOWN).map((binding) => (
          <Step key={binding.id}>
            <Condition binding={binding} /> {arrow} <Destination binding={binding} />
          </Step>
        ))}
        {bindings.length > MAX_SHOWN && <Step>and more</Step>}
        {bindings.length === 0 && (
          <Step>
            <span className="text-muted">{ending}</span>
            {alternate !== null && (
              <>
                {arrow} <AmqpLink kind="exchange" to={{ vhost, name: alternate }} /> <Tag>alternate</Tag>
              </>
            )}
          </Step>
        )}
      </ul>
    </li>
  );
}

function Route({
  route: { queues, queueCount, hops, warnings },
  vhost,
}: {
  route: RouteView;
  vhost: string;
}): ReactNode {
  const names = queues.slice(0, MAX_SHOWN).map(({ name }) => name);
  return (
    <>
      {queueCount === 0 ? (
        <Notice tone="warning">
          No queue would get it. It would be dropped, or returned if it is mandatory.
        </Notice>
      ) : (
        <Notice tone="good">
          It would reach {countOf(queueCount, "queue")}: {names.join(", ")}
          {queueCount > names.length && " and more"}.
        </Notice>
      )}
      <Cautions warnings={warnings} />
      <ol aria-label="Its way" className="flex flex-col gap-3">
        {hops.slice(0, MAX_SHOWN).map((hop) => (
          <Hop key={hop.exchange} hop={hop} vhost={vhost} />
        ))}
      </ol>
    </>
  );
}

export function RouteTester({ exchange: { id, vhost } }: { exchange: ExchangeView }): ReactNode {
  const [routingKey, setRoutingKey] = useState(useViewState().text("key") ?? "");
  const [rows, setRows] = useState<FieldRows>([]);
  const [asked] = useDebounce(JSON.stringify({ routingKey, headers: fieldsOf(rows) }), TYPING_PAUSE_MS);
  const { data, error } = useQuery({
    queryKey: ["route", id, asked],
    queryFn: () => api.exchanges.route.mutate({ name: id, vhost, ...JSON.parse(asked) }),
    ...POLLED,
  });
  return (
    <Card title="Try a route" description="See where a message would go. Nothing is sent.">
      <div className="grid gap-x-6 gap-y-4 border-t p-4 lg:grid-cols-2">
        <div className="flex min-w-0 flex-col gap-4">
          <Field label="Routing key">
            <Input
              className="font-mono text-xs"
              value={routingKey}
              onChange={(event) => setRoutingKey(event.target.value)}
              onBlur={() => changeView({ key: routingKey || undefined }, "replace")}
            />
          </Field>
          <FieldEditor noun="Header" rows={rows} onChange={setRows} />
        </div>
        <div className="flex min-w-0 flex-col gap-3">
          <ErrorNotice error={error} />
          {!error && (data ? <Route route={data} vhost={vhost} /> : <Skeleton className="h-10.5" />)}
        </div>
      </div>
    </Card>
  );
}
