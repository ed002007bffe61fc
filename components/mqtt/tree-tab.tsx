import { useQuery } from "@tanstack/react-query";
import { ChevronRight, CornerLeftUp, ListTree, SearchX } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import type { TreeEntry, TreePage } from "@/engine/admin/types";
import { topicPath, withQuery } from "../data/paths";
import { POLLED, trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { ROW_LINK } from "../ui/data-table";
import { Tag } from "../ui/labels";
import { ListSearch } from "../ui/list-search";
import { Notice } from "../ui/notice";
import { PAGE_SIZE, Pager } from "../ui/pager";
import { EmptyState, ErrorNotice, Loaded, Skeleton } from "../ui/states";
import { ViewLink } from "../ui/view-link";
import { Age, Payload } from "./labels";
import { MqttCommand } from "./mqtt-command";

/** Of a level that is opened in place. The rest is a link away, on a page of its own. */
const INLINE_SIZE = 20;
const MAX_INDENT = 8;
const ROW = "relative flex min-h-9 w-full items-center gap-x-3 border-t pr-4 text-left";

const indent = (depth: number, extraRem = 0): { paddingLeft: string } => ({
  paddingLeft: `${0.75 + Math.min(depth, MAX_INDENT) + extraRem}rem`,
});

function useLevel(prefix: string, limit: number, cursor?: string) {
  return useQuery(trpc.mqtt.tree.queryOptions({ prefix, limit, cursor }, POLLED));
}

interface RowProps {
  entry: TreeEntry;
  /** How much of its path the rows above it show. */
  shownLength: number;
  depth: number;
}

function TopicRow({ entry, shownLength, depth }: RowProps): ReactNode {
  const { path, storedIn, captured, last, retained } = entry;
  const value = last ?? retained;
  const href = storedIn
    ? topicPath(storedIn, { key: captured ? path : undefined })
    : withQuery("/mqtt", { tab: "retained", search: path });
  return (
    <li
      aria-label={path}
      className={`${ROW} hover:bg-sunken/60 max-sm:flex-wrap max-sm:py-1.5`}
      style={indent(depth, 1.25)}
    >
      <Link href={href} prefetch={false} title={path} className={`${ROW_LINK} max-w-[45%] shrink-0 truncate`}>
        {path.slice(shownLength) || "(empty level)"}
      </Link>
      <span className="min-w-0 flex-1 truncate max-sm:order-last max-sm:basis-full">
        {value ? <Payload payload={value} /> : <span className="text-muted text-xs">no stored message</span>}
      </span>
      <span className="ml-auto flex shrink-0 gap-1">
        {retained && <Tag>retained</Tag>}
        {captured && (
          <span className="max-md:hidden">
            <Tag>in {storedIn}</Tag>
          </span>
        )}
      </span>
      <span className="w-20 shrink-0 text-right text-muted text-xs">
        {value && <Age time={value.timestamp} />}
      </span>
    </li>
  );
}

function BranchRow({ entry, shownLength, depth, isAlone }: RowProps & { isAlone: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(isAlone && depth < MAX_INDENT);
  return (
    <li>
      <button
        type="button"
        aria-expanded={isOpen}
        aria-label={entry.path}
        className={`${ROW} -outline-offset-2 gap-x-1.5! font-medium hover:bg-sunken/60`}
        style={indent(depth)}
        onClick={() => setOpen(!isOpen)}
      >
        <ChevronRight className={`size-3.5 shrink-0 text-muted ${isOpen ? "rotate-90" : ""}`} />
        <span className="truncate">{entry.path.slice(shownLength)}</span>
      </button>
      {isOpen && <InlineLevel prefix={entry.path} depth={depth + 1} />}
    </li>
  );
}

function Rows({ items, ...place }: Pick<TreePage, "items"> & Omit<RowProps, "entry">): ReactNode {
  return items.map((entry) =>
    entry.kind === "branch" ? (
      <BranchRow key={`${entry.path}#`} entry={entry} isAlone={items.length === 1} {...place} />
    ) : (
      <TopicRow key={entry.path} entry={entry} {...place} />
    ),
  );
}

function InlineLevel({ prefix, depth }: { prefix: string; depth: number }): ReactNode {
  const { data, error } = useLevel(prefix, INLINE_SIZE);
  return (
    <ul>
      {data && <Rows items={data.items} shownLength={prefix.length} depth={depth} />}
      {(!data || data.nextCursor) && (
        <li className={ROW} style={indent(depth, 1.25)}>
          {data ? (
            <ViewLink view={{ search: prefix, cursor: undefined }} className="link truncate text-xs">
              Show all of {prefix}
            </ViewLink>
          ) : error ? (
            <ErrorNotice error={error} />
          ) : (
            <Skeleton className="w-48" />
          )}
        </li>
      )}
    </ul>
  );
}

function EmptyTree({ isNarrowed }: { isNarrowed: boolean }): ReactNode {
  if (isNarrowed) return <EmptyState icon={SearchX} title="No name starts with this" />;
  return (
    <EmptyState icon={ListTree} title="No device has published" description="A topic needs no set-up:">
      <MqttCommand tool="pub" words={["-t", "sensors/kitchen/temp", "-m", "21.5"]} />
    </EmptyState>
  );
}

export function TreeTab(): ReactNode {
  const view = useViewState();
  const [search = "", cursor] = [view.text("search"), view.text("cursor")];
  // A filter that is pasted in leads to the level of its first wildcard.
  const prefix = search.replace(/[+#].*/s, "");
  const query = useLevel(prefix, PAGE_SIZE, cursor);
  const captures = query.data?.captures ?? [];
  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <ListSearch label="Start of a name" placeholder="Start of a name, such as sensors/" search={search} />
        {prefix && (
          <Button
            onClick={() =>
              changeView({ search: prefix.replace(/[^/]*\/?$/, "") || undefined, cursor: undefined })
            }
          >
            <CornerLeftUp />
            Up a level
          </Button>
        )}
      </div>
      {query.data?.incomplete && (
        <Notice tone="warning">A leader did not answer, so names or values may be missing.</Notice>
      )}
      <Card>
        <Loaded query={query}>
          {({ items, nextCursor }) =>
            items.length === 0 && !nextCursor ? (
              <EmptyTree isNarrowed={Boolean(prefix || cursor)} />
            ) : (
              <>
                <ul aria-label="Topic tree" className="-mt-px">
                  <Rows items={items} shownLength={0} depth={0} />
                </ul>
                <Pager nextCursor={nextCursor}>
                  {captures.length > 0 &&
                    `Captured devices are listed if they have a retained message, or one among the newest in ${captures.slice(0, 5).join(", ")}${captures.length > 5 ? " and others" : ""}.`}
                </Pager>
              </>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
