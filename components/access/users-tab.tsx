import { useQuery } from "@tanstack/react-query";
import { ListChecks, Pencil, Plus, ScrollText, SearchX, Trash2, Upload } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ROLES, type UserDeletion, type UserView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { POLLED, trpc } from "../data/trpc";
import { showView, useViewState } from "../data/view-state";
import { formatDateTime } from "../format/time";
import { countOf, formatByteRate, formatRate } from "../format/units";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { ConfirmDialog } from "../ui/confirm-dialog";
import type { Column } from "../ui/data-table";
import { optionsOf } from "../ui/field";
import { ListFilter } from "../ui/list-search";
import { MenuItem, MenuSeparator, RowMenu } from "../ui/menu";
import { PagedTable } from "../ui/paged-table";
import { EmptyState } from "../ui/states";
import { ImportDialog } from "./import-dialog";
import { accessPath, describeRule, ROLE_LABELS, Toolbar, useListRequest } from "./parts";
import { UserDialog } from "./user-dialog";

const MAX_LISTED = 10;
const PASSWORD_LABELS = { scram: "Set", mosquitto: "Imported, no SCRAM", none: "None" };

function describeDeletion({ removes: { tokens, rules } }: UserDeletion): string {
  const lines = [
    ...tokens.map(({ label }) => `Token: ${label}`),
    ...rules.map((rule) => `Rule: ${describeRule(rule)}`),
  ];
  return [
    `Its connections close. With it go ${countOf(tokens.length, "token")} and ${countOf(rules.length, "rule")}.`,
    ...lines.slice(0, MAX_LISTED),
    ...(lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more`] : []),
  ].join("\n");
}

function describeLimits({ limits: { connections, messagesPerSecond, bytesPerSecond } }: UserView): string {
  const parts = [
    connections && countOf(connections, "connection"),
    messagesPerSecond && formatRate(messagesPerSecond),
    bytesPerSecond && formatByteRate(bytesPerSecond),
  ];
  return parts.filter(Boolean).join(", ") || "None";
}

function Actions({ user }: { user: UserView }): ReactNode {
  const [dialog, setDialog] = useState<"change" | "delete">();
  const { name } = user;
  const close = (): void => setDialog(undefined);
  return (
    <>
      <RowMenu name={name} className="ml-auto">
        <MenuItem onSelect={() => setDialog("change")}>
          <Pencil />
          Role, password and limits…
        </MenuItem>
        <MenuItem onSelect={() => showView(accessPath("rules", { user: name }))}>
          <ListChecks />
          Rules that apply
        </MenuItem>
        <MenuItem onSelect={() => showView(accessPath("audit", { search: name }))}>
          <ScrollText />
          Audit log
        </MenuItem>
        <MenuSeparator />
        <MenuItem className="text-danger" onSelect={() => setDialog("delete")}>
          <Trash2 />
          Delete…
        </MenuItem>
      </RowMenu>
      {dialog === "change" && <UserDialog user={user} onClose={close} />}
      {dialog === "delete" && (
        <ConfirmDialog
          title={`Delete ${name}?`}
          action="Delete user"
          call={apiCall("users.delete", { name })}
          onClose={close}
        >
          {describeDeletion}
        </ConfirmDialog>
      )}
    </>
  );
}

const COLUMNS: readonly Column<UserView>[] = [
  {
    header: "User",
    cell: ({ name }) => (
      <span className="font-medium" title={name}>
        {name}
      </span>
    ),
  },
  { header: "Role", className: "w-24", cell: ({ role }) => ROLE_LABELS[role] },
  { header: "Password", className: "w-44 max-sm:hidden", cell: (user) => PASSWORD_LABELS[user.passwordKind] },
  { header: "Limits", className: "max-md:hidden", cell: describeLimits },
  { header: "Created", className: "w-44 max-lg:hidden", cell: (user) => formatDateTime(user.createdAt) },
  { header: "Actions", headerHidden: true, className: "w-14", cell: (user) => <Actions user={user} /> },
];

export function UsersTab(): ReactNode {
  const [dialog, setDialog] = useState<"create" | "import">();
  const role = useViewState().oneOf("role", ROLES);
  const query = useQuery(trpc.users.list.queryOptions({ ...useListRequest(), role }, POLLED));
  const close = (): void => setDialog(undefined);
  return (
    <>
      <Toolbar searches="users">
        <ListFilter label="Filter by role" name="role" any="Any role" options={optionsOf(ROLE_LABELS)} />
        <Button className="sm:ml-auto" onClick={() => setDialog("import")}>
          <Upload />
          Import
        </Button>
        <Button tone="primary" onClick={() => setDialog("create")}>
          <Plus />
          Create user
        </Button>
      </Toolbar>
      <Card>
        <PagedTable
          label="Users"
          noun="user"
          query={query}
          columns={COLUMNS}
          empty={<EmptyState icon={SearchX} title="No user matches" />}
        />
      </Card>
      {dialog === "create" && <UserDialog onClose={close} />}
      {dialog === "import" && <ImportDialog onClose={close} />}
    </>
  );
}
