import type { ComponentProps, ReactNode } from "react";
import type { Resource, Role, RuleView } from "@/engine/admin/types";
import { PAGE_SIZE } from "../amqp/paged-table";
import { type QueryValues, withQuery } from "../data/paths";
import { useViewState } from "../data/view-state";
import { Select } from "../ui/field";
import { changeList, ListSearch } from "../ui/list-search";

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

export const optionsOf = <Value extends string>(labels: Readonly<Record<Value, string>>): [Value, string][] =>
  Object.entries(labels) as [Value, string][];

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

interface FilterProps {
  label: string;
  /** The URL parameter. */
  name: string;
  /** What it shows while nothing is chosen. */
  any: string;
  labels: Readonly<Record<string, string>>;
}

export function Filter({ label, name, any, labels }: FilterProps): ReactNode {
  return (
    <Select
      aria-label={label}
      value={useViewState().oneOf(name, Object.keys(labels)) ?? ""}
      options={[["", any], ...optionsOf(labels)]}
      onChange={(next) => changeList({ [name]: next || undefined })}
    />
  );
}

export function Checkbox({ children, ...props }: ComponentProps<"input">): ReactNode {
  return (
    <label className="flex items-start gap-2">
      <input type="checkbox" className="mt-0.5 size-4 shrink-0 accent-accent" {...props} />
      {children}
    </label>
  );
}

/** For a text field of a draft. */
export function textOf<Draft>(draft: Draft, setDraft: (draft: Draft) => void, name: keyof Draft) {
  return {
    value: String(draft[name]),
    onChange: (event: { target: { value: string } }) => setDraft({ ...draft, [name]: event.target.value }),
  };
}
