import { useMutation, useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Token } from "@/engine/admin/types";
import { useAccount, useCan } from "../account/account";
import { apiCall } from "../data/api-call";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { formatDateTime } from "../format/time";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { DeleteButton } from "../ui/confirm-dialog";
import { CommandLine } from "../ui/copy";
import type { Column } from "../ui/data-table";
import { FormDialog } from "../ui/dialog";
import { Field, Input, optionsOf, Select, textOf } from "../ui/field";
import { ListFilter } from "../ui/list-search";
import { Notice } from "../ui/notice";
import { PagedTable } from "../ui/paged-table";
import { EmptyState, ErrorNotice } from "../ui/states";
import { Toolbar, useListRequest } from "./parts";

const DAY_MS = 86_400_000;
const LIFETIMES = {
  "7": "In 7 days",
  "30": "In 30 days",
  "90": "In 90 days",
  "365": "In a year",
  never: "Never",
};

function TokenDialog({ onClose }: { onClose(): void }): ReactNode {
  const user = useAccount()?.user ?? "";
  const isAdmin = useCan("administer");
  const [draft, setDraft] = useState({ label: "", user, days: "90" as keyof typeof LIFETIMES });
  // The secret leaves the page's memory with the dialog.
  const create = useMutation(trpc.tokens.create.mutationOptions({ gcTime: 0 }));
  const { days, ...fields } = draft;
  const [openedAt] = useState(Date.now);
  const request = { ...fields, expiresAt: days === "never" ? null : openedAt + Number(days) * DAY_MS };
  return (
    <FormDialog
      title="Create token"
      description="A token calls the API as its user, with that user's role and rules."
      closeLabel={create.data ? "Done" : "Cancel"}
      onClose={onClose}
      curl={apiCall("tokens.create", request)}
      onSubmit={() => create.mutate(request)}
      action={
        !create.data && (
          <Button type="submit" tone="primary" busy={create.isPending}>
            Create
          </Button>
        )
      }
    >
      {create.data ? (
        <>
          <Notice tone="warning">
            Copy it now: it is not shown again. Send it as Authorization: Bearer.
          </Notice>
          <CommandLine command={create.data.secret} />
        </>
      ) : (
        <div className="grid gap-4 sm:grid-cols-2">
          <Field label="Label" hint="What it is for." className="sm:col-span-2">
            <Input required maxLength={200} {...textOf(draft, setDraft, "label")} />
          </Field>
          <Field label="User">
            <Input required disabled={!isAdmin} {...textOf(draft, setDraft, "user")} />
          </Field>
          <Field label="Expires">
            <Select
              value={days}
              options={optionsOf(LIFETIMES)}
              onChange={(days) => setDraft({ ...draft, days })}
            />
          </Field>
        </div>
      )}
      <ErrorNotice error={create.error} />
    </FormDialog>
  );
}

const expiryOf = ({ expiresAt }: Token): string =>
  expiresAt === null ? "Never" : expiresAt < Date.now() ? "Expired" : formatDateTime(expiresAt);

const COLUMNS: readonly Column<Token>[] = [
  {
    header: "Label",
    cell: ({ label }) => (
      <span className="font-medium" title={label}>
        {label}
      </span>
    ),
  },
  { header: "User", className: "w-1/4", cell: ({ user }) => user },
  {
    header: "Id",
    className: "w-32 max-lg:hidden",
    cell: ({ id }) => <span className="font-mono text-xs">{id}</span>,
  },
  { header: "Created", className: "w-44 max-lg:hidden", cell: (token) => formatDateTime(token.createdAt) },
  { header: "Expires", className: "w-44 max-sm:hidden", cell: expiryOf },
  {
    header: "Actions",
    headerHidden: true,
    className: "w-14",
    cell: ({ id, label }) => (
      <DeleteButton
        label={`Revoke ${label}`}
        title={`Revoke ${label}?`}
        action="Revoke"
        call={apiCall("tokens.revoke", { id })}
      >
        {({ user }) => `Whoever uses it as ${user} is refused from now on.`}
      </DeleteButton>
    ),
  },
];

export function TokensTab(): ReactNode {
  const [isCreating, setCreating] = useState(false);
  const request = { ...useListRequest(), kind: useViewState().oneOf("kind", ["session"]) };
  const query = useQuery(trpc.tokens.list.queryOptions(request, POLLED));
  return (
    <>
      <Toolbar searches="tokens">
        <ListFilter label="Kind" name="kind" any="API tokens" options={[["session", "Console sessions"]]} />
        <Button tone="primary" className="sm:ml-auto" onClick={() => setCreating(true)}>
          <Plus />
          Create token
        </Button>
      </Toolbar>
      <Card>
        <PagedTable
          label="Tokens"
          noun={request.kind ?? "token"}
          query={query}
          columns={COLUMNS}
          empty={
            <EmptyState
              icon={KeyRound}
              title={request.search || request.kind ? "No token matches" : "No tokens yet"}
              description="A token lets a script or Prometheus call the API without a password."
            />
          }
        />
      </Card>
      {isCreating && <TokenDialog onClose={() => setCreating(false)} />}
    </>
  );
}
