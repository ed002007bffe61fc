import { ArrowUpFromLine, ExternalLink, Plus, ShieldQuestion, Trash2 } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { ClusterView, NodeView } from "@/engine/admin/types";
import { useLive } from "../data/live";
import { formatCount } from "../format/units";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { StatusLabel, Tag } from "../ui/labels";
import { MenuItem, MenuSeparator, RowMenu } from "../ui/menu";
import { AddNodeDialog } from "./add-node-dialog";
import { BalanceDialog, DrainDialog, RemoveDialog, SafeToStopDialog } from "./node-dialogs";

const NODE_DIALOGS = { safeToStop: SafeToStopDialog, drain: DrainDialog, remove: RemoveDialog };

type Asked =
  "add" | "rebalanceLeaders" | "spreadReplicas" | { dialog: keyof typeof NODE_DIALOGS; id: number };
type Row = NodeView & { serving: boolean; controller: boolean };

function NodeStatus({ alive, status, stopping, outOfSync }: NodeView): ReactNode {
  if (!alive) return <StatusLabel good={false}>Down</StatusLabel>;
  const change = stopping ? "Stopping" : { active: "", draining: "Draining", leaving: "Leaving" }[status];
  const text = change || (outOfSync > 0 ? "Catching up" : "");
  return <StatusLabel good={text ? "partly" : true}>{text || "Alive"}</StatusLabel>;
}

function NodeMenu({ node, ask }: { node: Row; ask(asked: Asked): void }): ReactNode {
  const { id, status, addresses, serving } = node;
  const { overview } = useLive();
  return (
    <RowMenu name={`node ${id}`}>
      {addresses.http && !serving && (
        <MenuItem asChild>
          <a href={`${overview?.tls ? "https" : "http"}://${addresses.http}/cluster`}>
            <ExternalLink />
            Open its console
          </a>
        </MenuItem>
      )}
      <MenuItem onSelect={() => ask({ dialog: "safeToStop", id })}>
        <ShieldQuestion />
        Is it safe to stop?
      </MenuItem>
      {status === "active" && (
        <MenuItem needs="operate" onSelect={() => ask({ dialog: "drain", id })}>
          <ArrowUpFromLine />
          Drain…
        </MenuItem>
      )}
      <MenuSeparator />
      <MenuItem needs="operate" className="text-danger" onSelect={() => ask({ dialog: "remove", id })}>
        <Trash2 />
        Remove…
      </MenuItem>
    </RowMenu>
  );
}

const addressColumn = (header: string, listener: string, hiddenBelow: string): Column<Row> => ({
  header,
  className: hiddenBelow,
  cell: ({ addresses }) => <span className="font-mono text-xs">{addresses[listener] ?? "–"}</span>,
});

function columnsFor(ask: (asked: Asked) => void): Column<Row>[] {
  return [
    {
      header: "Node",
      className: "sm:w-60",
      cell: ({ id, serving, controller }) => (
        <span className="flex items-center gap-2 font-medium">
          Node {id}
          <span className="flex gap-1 max-sm:hidden">
            {controller && <Tag>controller</Tag>}
            {serving && <Tag>this node</Tag>}
          </span>
        </span>
      ),
    },
    { header: "Status", className: "w-26 sm:w-32", cell: (node) => <NodeStatus {...node} /> },
    addressColumn("Kafka", "kafka", "max-lg:hidden"),
    addressColumn("Console and API", "http", "max-xl:hidden"),
    { header: "Leads", className: "w-13 text-right sm:w-20", cell: ({ leaders }) => formatCount(leaders) },
    { header: "Holds", className: "w-13 text-right sm:w-20", cell: ({ replicas }) => formatCount(replicas) },
    {
      header: "Out of sync",
      className: "w-24 text-right max-lg:hidden",
      cell: ({ outOfSync }) => (
        <span className={outOfSync > 0 ? "font-medium text-warning" : "text-muted"}>
          {formatCount(outOfSync)}
        </span>
      ),
    },
    {
      header: "Actions",
      headerHidden: true,
      className: "w-11 pl-1 last:pr-2",
      cell: (node) => <NodeMenu node={node} ask={ask} />,
    },
  ];
}

function AskedDialog({
  asked,
  cluster,
  onClose,
}: {
  asked: Asked;
  cluster: ClusterView;
  onClose(): void;
}): ReactNode {
  if (asked === "add") return <AddNodeDialog cluster={cluster} onClose={onClose} />;
  if (typeof asked === "string") return <BalanceDialog kind={asked} onClose={onClose} />;
  const NodeDialog = NODE_DIALOGS[asked.dialog];
  return <NodeDialog id={asked.id} onClose={onClose} />;
}

export function NodesCard({ cluster }: { cluster: ClusterView }): ReactNode {
  const { clusterId, nodes, nodeId, controller, etcd } = cluster;
  const [asked, ask] = useState<Asked>();
  const columns = useMemo(() => columnsFor(ask), []);
  return (
    <Card
      title={etcd ? "Nodes" : "A single node"}
      description={`Cluster ${clusterId}${etcd ? "" : ". It leads every partition, and holds the only copy."}`}
      actions={
        <div className="flex flex-wrap gap-2">
          {etcd && (
            <Button needs="operate" onClick={() => ask("rebalanceLeaders")}>
              Rebalance leaders
            </Button>
          )}
          {etcd && (
            <Button needs="operate" onClick={() => ask("spreadReplicas")}>
              Spread replicas
            </Button>
          )}
          <Button tone="primary" onClick={() => ask("add")}>
            <Plus />
            Add a node
          </Button>
        </div>
      }
    >
      {etcd && (
        <DataTable
          label="Nodes"
          columns={columns}
          rows={nodes.map((node) => ({
            ...node,
            serving: node.id === nodeId,
            controller: node.id === controller,
          }))}
          rowId={({ id }) => id}
        />
      )}
      {asked && <AskedDialog asked={asked} cluster={cluster} onClose={() => ask(undefined)} />}
    </Card>
  );
}
