import { useQuery } from "@tanstack/react-query";
import { FolderTree, Plus } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import { trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { Button } from "../ui/button";
import { Field, Select } from "../ui/field";
import { ListFilter, ListSearch } from "../ui/list-search";

type Noun = "queue" | "exchange";

/** Empty while `/` is the only one, since there is then nothing to choose. */
function useVhostOptions(): [string, string][] {
  const items = useQuery(trpc.vhosts.list.queryOptions({ limit: 1000 })).data?.items ?? [];
  return items.length > 1 ? items.map(({ name }) => [name, name]) : [];
}

export function VhostField({ value, onChange }: { value: string; onChange(name: string): void }): ReactNode {
  const options = useVhostOptions();
  return (
    options.length > 0 && (
      <Field label="Virtual host">
        <Select value={value} options={options} onChange={onChange} />
      </Field>
    )
  );
}

export function ListToolbar({ noun, onCreate }: { noun: Noun; onCreate(): void }): ReactNode {
  const view = useViewState();
  const options = useVhostOptions();
  return (
    <div className="flex flex-wrap items-center gap-2">
      <ListSearch label={`Search ${noun}s`} placeholder={`Search ${noun}s`} search={view.text("search")} />
      {options.length > 0 && (
        <ListFilter
          label="Virtual host"
          name="vhost"
          any="Any virtual host"
          className="max-w-48"
          options={options}
        />
      )}
      <Button asChild className="sm:ml-auto">
        <Link href="/vhosts">
          <FolderTree />
          Virtual hosts
        </Link>
      </Button>
      <Button needs="operate" tone="primary" onClick={onCreate}>
        <Plus />
        Create {noun}
      </Button>
    </div>
  );
}
