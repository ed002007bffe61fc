import type { ReactNode } from "react";
import type { MirrorView, NodeMirrorView } from "@/engine/admin/types";
import { formatDateTime } from "../format/time";
import { formatBytes, formatCount } from "../format/units";
import { Card, Facts } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { MirrorState, MODES } from "./labels";

const size = (header: string, field: "lagBytes" | "storedBytes" | "coldBytes", hiddenBelow = "") =>
  ({
    header,
    className: `w-24 text-right lg:w-36 ${hiddenBelow}`,
    cell: (node) => (node[field] === null ? "–" : formatBytes(node[field])),
  }) satisfies Column<NodeMirrorView>;

const COLUMNS: readonly Column<NodeMirrorView>[] = [
  { header: "Node", className: "w-22", cell: ({ id }) => <span className="font-medium">Node {id}</span> },
  { header: "State", cell: (node) => <MirrorState {...node} /> },
  { header: "Mode", className: "max-sm:hidden", cell: ({ mode }) => MODES[mode].label },
  size("Lag", "lagBytes"),
  size("In the bucket", "storedBytes", "max-sm:hidden"),
  size("Only in the bucket", "coldBytes", "max-lg:hidden"),
];

export function NodeMirrors({ mirror }: { mirror: MirrorView }): ReactNode {
  const { nodes, manifest } = mirror;
  const url = mirror.url ?? nodes.find((node) => node.url)?.url;
  return (
    <Card title="Bucket" description={<span className="font-mono">{url}</span>}>
      {nodes.length > 1 ? (
        <DataTable label="Nodes" columns={COLUMNS} rows={nodes} rowId={({ id }) => id} />
      ) : (
        <div className="px-4 pb-4">
          <Facts
            facts={{
              "Last written": manifest ? formatDateTime(manifest.writtenAt) : "–",
              Manifest: manifest ? formatCount(manifest.number) : "–",
              "Uploaded since the start": formatBytes(mirror.uploadedBytes),
            }}
          />
        </div>
      )}
    </Card>
  );
}
