import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { BindingListRequest, BindingView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { DeleteButton } from "../ui/confirm-dialog";
import type { Column } from "../ui/data-table";
import { Tag } from "../ui/labels";
import { PagedTable } from "../ui/paged-table";
import { PAGE_SIZE } from "../ui/pager";
import { BindDialog } from "./bind-dialog";
import { textOfFields } from "./field-editor";
import { AmqpLink } from "./links";
import { describeRemoval } from "./removal-dialog";

export function Destination({ binding }: { binding: BindingView }): ReactNode {
  const { vhost, destinationType, destination: name, destinationId: id } = binding;
  return (
    <>
      <AmqpLink kind={destinationType} to={{ vhost, name, id }} />{" "}
      {destinationType === "exchange" && <Tag>exchange</Tag>}
    </>
  );
}

export function Condition({ binding }: { binding: BindingView }): ReactNode {
  const text = [binding.routingKey, textOfFields(binding.arguments)].filter(Boolean).join(" · ");
  if (text === "") return <span className="text-muted">No key</span>;
  return (
    <code title={text} className="font-mono text-xs">
      {text}
    </code>
  );
}

function Unbind({ binding: { id, source, destination } }: { binding: BindingView }): ReactNode {
  return (
    <DeleteButton
      label="Delete binding"
      title={`Unbind ${destination} from ${source}?`}
      action="Unbind"
      call={apiCall("bindings.delete", { id })}
    >
      {describeRemoval}
    </DeleteButton>
  );
}

const REST: readonly Column<BindingView>[] = [
  { header: "Key and arguments", cell: (binding) => <Condition binding={binding} /> },
  {
    header: "Actions",
    headerHidden: true,
    className: "w-14 text-right",
    cell: (row) => <Unbind binding={row} />,
  },
];
const OUTWARD: typeof REST = [
  { header: "To", cell: (binding) => <Destination binding={binding} /> },
  ...REST,
];
const INWARD: typeof REST = [
  {
    header: "From exchange",
    cell: ({ vhost, source: name, sourceId: id }) => <AmqpLink kind="exchange" to={{ vhost, name, id }} />,
  },
  ...REST,
];

interface BindingsCardProps {
  title: string;
  filter: Omit<BindingListRequest, "limit" | "cursor">;
  empty: string;
}

export function BindingsCard({ title, filter, empty }: BindingsCardProps): ReactNode {
  const { vhost, source, queue, exchange } = filter;
  const parameter = source === undefined ? "inward" : "outward";
  const cursor = useViewState().text(parameter);
  const query = useQuery(trpc.bindings.list.queryOptions({ ...filter, cursor, limit: PAGE_SIZE }, POLLED));
  const [isAdding, setAdding] = useState(false);
  const destinationType = queue === undefined ? "exchange" : "queue";
  return (
    <Card
      title={title}
      actions={
        <Button needs="operate" onClick={() => setAdding(true)}>
          <Plus />
          Add binding
        </Button>
      }
    >
      <PagedTable
        label={title}
        noun="binding"
        query={query}
        parameter={parameter}
        columns={source === undefined ? INWARD : OUTWARD}
        empty={<p className="border-t px-4 py-3 text-muted">{empty}</p>}
      />
      {isAdding && (
        <BindDialog
          given={
            source === undefined
              ? { vhost, destinationType, destination: queue ?? exchange }
              : { vhost, source }
          }
          onClose={() => setAdding(false)}
        />
      )}
    </Card>
  );
}
