"use client";

import { useMutation, useQuery } from "@tanstack/react-query";
import { Plus, Upload } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import { QUEUE_TYPES, type VhostFields, type VhostView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { withQuery } from "../data/paths";
import { POLLED, trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { formatCount } from "../format/units";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { DeleteButton } from "../ui/confirm-dialog";
import type { Column } from "../ui/data-table";
import { FormDialog } from "../ui/dialog";
import { Field, Input, Select } from "../ui/field";
import { PagedTable } from "../ui/paged-table";
import { PAGE_SIZE } from "../ui/pager";
import { ErrorNotice } from "../ui/states";
import { DefinitionsDialog } from "./definitions-dialog";
import { describeRemoval } from "./removal-dialog";

function Delete({ name }: { name: string }): ReactNode {
  return (
    <DeleteButton
      label={`Delete ${name}`}
      title={`Delete ${name}?`}
      action="Delete virtual host"
      call={apiCall("vhosts.delete", { name })}
    >
      {describeRemoval}
    </DeleteButton>
  );
}

const countColumn = (header: string, list: "queues" | "exchanges"): Column<VhostView> => ({
  header,
  className: "w-22 text-right",
  cell: (host) => (
    <Link href={withQuery(`/${list}`, { vhost: host.name })} prefetch={false} className="link">
      {formatCount(host[list])}
    </Link>
  ),
});

const COLUMNS: readonly Column<VhostView>[] = [
  { header: "Virtual host", cell: ({ name }) => <span className="font-medium">{name}</span> },
  { header: "Default queue type", className: "w-40 max-sm:hidden", cell: (host) => host.defaultQueueType },
  countColumn("Queues", "queues"),
  countColumn("Exchanges", "exchanges"),
  {
    header: "Actions",
    headerHidden: true,
    className: "w-14 text-right",
    cell: ({ name }) => name !== "/" && <Delete name={name} />,
  },
];

function CreateDialog({ onClose }: { onClose(): void }): ReactNode {
  const [draft, setDraft] = useState<VhostFields>({ name: "", defaultQueueType: "classic" });
  const create = useMutation(trpc.vhosts.create.mutationOptions({ onSuccess: onClose }));
  return (
    <FormDialog
      title="Create virtual host"
      description="Its queues are AMQP's alone. Only those of / are topics to the other protocols."
      onClose={onClose}
      curl={apiCall("vhosts.create", draft)}
      onSubmit={() => create.mutate(draft)}
      action={
        <Button type="submit" tone="primary" busy={create.isPending}>
          Create
        </Button>
      }
    >
      <Field label="Name">
        <Input
          required
          value={draft.name}
          onChange={(event) => setDraft({ ...draft, name: event.target.value })}
        />
      </Field>
      <Field label="Default queue type" hint="For durable queues that are declared with none.">
        <Select
          value={draft.defaultQueueType}
          options={QUEUE_TYPES.map((type) => [type, type])}
          onChange={(defaultQueueType) => setDraft({ ...draft, defaultQueueType })}
        />
      </Field>
      <ErrorNotice error={create.error} />
    </FormDialog>
  );
}

export function VhostsPage(): ReactNode {
  const view = useViewState();
  const query = useQuery(
    trpc.vhosts.list.queryOptions({ cursor: view.text("cursor"), limit: PAGE_SIZE }, POLLED),
  );
  const dialog = view.oneOf("dialog", ["import", "create"]);
  const show = (next?: typeof dialog): void => changeView({ dialog: next }, "replace");
  return (
    <>
      <div className="flex flex-wrap items-center justify-end gap-2">
        <Button needs="operate" onClick={() => show("import")}>
          <Upload />
          Import definitions
        </Button>
        <Button needs="operate" tone="primary" onClick={() => show("create")}>
          <Plus />
          Create virtual host
        </Button>
      </div>
      <Card>
        <PagedTable label="Virtual hosts" noun="virtual host" query={query} columns={COLUMNS} />
      </Card>
      {dialog === "import" && <DefinitionsDialog onClose={() => show()} />}
      {dialog === "create" && <CreateDialog onClose={() => show()} />}
    </>
  );
}
