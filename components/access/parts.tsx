import type { ReactNode } from "react";
import type { Resource, Role, RuleView } from "@/engine/admin/types";
import { type QueryValues, withQuery } from "../data/paths";
import { useViewState } from "../data/view-state";
import { ListSearch } from "../ui/list-search";
import { PAGE_SIZE } from "../ui/pager";

export type Tab = "users" | "rules" | "tokens" | "audit";

export const accessPath = (tab: Tab, view: QueryValues = {}): string =>
  withQuery("/access", { tab: tab === "users" ? undefined : tab, ...view });

export const ROLE_LABELS: Readonly<Record<Role, string>> = {
  client: "Client",
  viewer: "Viewer",
  operator: "Operator",
  admin: "Admin",
};

export const RESOURCE_LABELS: Readonly<Record<Resource, string>> = {
  topic: "Topic or queue",
  group: "Consumer group",
  transaction: "Transactional id",
  exchange: "Exchange",
  vhost: "Virtual host",
};

export const takesVhost = (resource: Resource): boolean => resource === "topic" || resource === "exchange";

export function describeRule({ effect, user, actions, resource, pattern, vhost }: RuleView): string {
  const where = vhost === "/" ? "" : ` in ${vhost}`;
  return `${effect} ${user} ${actions.join(", ")} on ${resource} ${pattern}${where}`;
}

/** What every list here takes from the URL. */
export function useListRequest(): { search: string | undefined; cursor: string | undefined; limit: number } {
  const view = useViewState();
  return { search: view.text("search"), cursor: view.text("cursor"), limit: PAGE_SIZE };
}

export function Toolbar({ searches, children }: { searches: string; children: ReactNode }): ReactNode {
  const label = `Search ${searches}`;
  return (
    <div className="flex flex-wrap items-center gap-2">
      <ListSearch label={label} placeholder={label} search={useViewState().text("search")} />
      {children}
    </div>
  );
}
