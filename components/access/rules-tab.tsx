import { useQuery } from "@tanstack/react-query";
import { ListChecks, Plus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { RESOURCES, type RuleView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { DeleteButton } from "../ui/confirm-dialog";
import type { Column } from "../ui/data-table";
import { optionsOf } from "../ui/field";
import { StatusLabel, Tag } from "../ui/labels";
import { changeList, ListFilter } from "../ui/list-search";
import { PagedTable } from "../ui/paged-table";
import { EmptyState } from "../ui/states";
import { describeRule, RESOURCE_LABELS, Toolbar, useListRequest } from "./parts";
import { RuleDialog } from "./rule-dialog";
import { RuleTester } from "./rule-tester";

const consequenceOf = (rule: RuleView): string =>
  `${describeRule(rule)}\n${rule.effect === "deny" ? "What it denies is allowed again wherever another rule allows it." : "Open connections lose at once what no other rule allows."}`;

const COLUMNS: readonly Column<RuleView>[] = [
  {
    header: "User",
    className: "w-1/4 sm:w-1/5",
    cell: ({ user }) => (
      <span className="font-medium" title={user}>
        {user}
      </span>
    ),
  },
  {
    header: "Effect",
    className: "w-20 max-sm:hidden",
    cell: ({ effect }) => (
      <StatusLabel good={effect === "allow"}>{effect === "allow" ? "Allow" : "Deny"}</StatusLabel>
    ),
  },
  { header: "Actions", className: "w-44 max-sm:hidden", cell: ({ actions }) => actions.join(", ") },
  { header: "Resource", className: "w-36 max-sm:hidden", cell: ({ resource }) => RESOURCE_LABELS[resource] },
  {
    header: "Pattern",
    cell: ({ pattern, vhost, effect, actions, resource }) => (
      <div className="wrap-anywhere whitespace-normal py-1.5">
        <span className="font-mono text-xs">{pattern}</span> {vhost !== "/" && <Tag>in {vhost}</Tag>}
        <div className="text-muted text-xs sm:hidden">
          {effect} {actions.join(", ")} on {resource}
        </div>
      </div>
    ),
  },
  {
    header: "Delete",
    headerHidden: true,
    className: "w-14",
    cell: (rule) => (
      <DeleteButton
        label={`Delete ${describeRule(rule)}`}
        title="Delete this rule?"
        action="Delete rule"
        call={apiCall("rules.delete", { id: rule.id })}
      >
        {consequenceOf}
      </DeleteButton>
    ),
  },
];

export function RulesTab(): ReactNode {
  const [isAdding, setAdding] = useState(false);
  const view = useViewState();
  const user = view.text("user");
  const request = { ...useListRequest(), user, resource: view.oneOf("resource", RESOURCES) };
  const query = useQuery(trpc.rules.list.queryOptions(request, POLLED));
  return (
    <>
      <RuleTester user={user} />
      <Toolbar searches="rules">
        <ListFilter
          label="Filter by resource"
          name="resource"
          any="Any resource"
          options={optionsOf(RESOURCE_LABELS)}
        />
        {user && (
          <Button className="max-w-64" onClick={() => changeList({ user: undefined })}>
            <span className="truncate">Applying to {user}</span>
            <X />
          </Button>
        )}
        <Button tone="primary" className="sm:ml-auto" onClick={() => setAdding(true)}>
          <Plus />
          Add rule
        </Button>
      </Toolbar>
      <Card>
        <PagedTable
          label="Rules"
          noun="rule"
          query={query}
          columns={COLUMNS}
          empty={
            <EmptyState
              icon={ListChecks}
              title={request.search || request.resource || user ? "No rule matches" : "No rules yet"}
              description="Only an admin may do anything without a rule."
            />
          }
        />
      </Card>
      {isAdding && <RuleDialog user={user} onClose={() => setAdding(false)} />}
    </>
  );
}
