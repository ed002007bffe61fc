import type { ReactNode } from "react";
import type { MirrorView, StandbyView } from "@/engine/admin/types";
import { shellQuote } from "../format/commands";
import { formatDateTime } from "../format/time";
import { formatBytes, formatCount } from "../format/units";
import { Card } from "../ui/card";
import { CommandLine } from "../ui/copy";
import { type Column, DataTable } from "../ui/data-table";
import { StatusLabel } from "../ui/labels";

function StandbyState({ isAlive, failure }: StandbyView): ReactNode {
  if (!isAlive) return <StatusLabel good={false}>Silent</StatusLabel>;
  return <StatusLabel good={failure ? "partly" : true}>{failure ? "Failing" : "Following"}</StatusLabel>;
}

const COLUMNS: readonly Column<StandbyView>[] = [
  { header: "Machine", cell: ({ host }) => <span className="font-medium">{host}</span> },
  {
    header: "Id",
    className: "max-xl:hidden",
    cell: ({ id }) => <span className="font-mono text-xs">{id}</span>,
  },
  { header: "State", className: "w-28", cell: (standby) => <StandbyState {...standby} /> },
  { header: "Last seen", className: "w-40 max-lg:hidden", cell: ({ seenAt }) => formatDateTime(seenAt) },
  {
    header: "Manifest",
    className: "w-24 text-right max-sm:hidden",
    cell: (row) => formatCount(row.manifest),
  },
  { header: "To fetch", className: "w-24 text-right", cell: (row) => formatBytes(row.missingBytes) },
];

export function StandbyCard({ mirror: { standbys, url } }: { mirror: MirrorView }): ReactNode {
  if (standbys.length > 0) {
    return (
      <Card
        title="Standby"
        description="It takes over if this node falls silent. While one is registered, this node needs the bucket in order to acknowledge."
      >
        <DataTable label="Standbys" columns={COLUMNS} rows={standbys} rowId={({ id }) => id} />
      </Card>
    );
  }
  return (
    <Card
      title="Standby"
      description="There is none. One follows the mirror on another machine, and takes over if this node falls silent. Give it this node's flags, and:"
    >
      <div className="px-4 pb-4">
        <CommandLine command={`braidmq serve --standby --mirror ${shellQuote(url ?? "")}`} />
      </div>
    </Card>
  );
}
