"use client";

import type { ReactNode } from "react";
import type { ClusterView, TopicHealth } from "@/engine/admin/types";
import { useLive } from "../data/live";
import { formatCount } from "../format/units";
import { Figure, FigureStrip } from "../ui/figures";
import { Notice } from "../ui/notice";
import { Loaded } from "../ui/states";
import { NodeJobs } from "./node-jobs";
import { NodesCard } from "./nodes-card";
import { Replication } from "./replication";
import { ThisNode } from "./this-node";
import { useCluster } from "./use-cluster";

function problem(count: number, style: string): ReactNode {
  return <span className={count > 0 ? style : undefined}>{formatCount(count)}</span>;
}

const topicsIf = (count: number, health: TopicHealth): string | undefined =>
  count > 0 ? `/topics?health=${health}` : undefined;

function ClusterFigures({
  cluster: { nodes, groups, controller, etcd },
}: {
  cluster: ClusterView;
}): ReactNode {
  const alive = nodes.filter((node) => node.alive).length;
  return (
    <FigureStrip label="Now">
      <Figure
        label="Nodes alive"
        value={
          <span className={alive < nodes.length ? "text-danger" : undefined}>
            {alive} of {nodes.length}
          </span>
        }
        detail={controller !== null && `Node ${controller} is the controller`}
      />
      <Figure label="Replica groups" value={formatCount(groups.total)} detail="Each has one leader" />
      <Figure
        label="Offline"
        value={problem(groups.offline, "text-danger")}
        detail="With no leader"
        href={topicsIf(groups.offline, "offline")}
      />
      <Figure
        label="Under-replicated"
        href={topicsIf(groups.underReplicated, "under-replicated")}
        value={problem(groups.underReplicated, groups.underMinIsr > 0 ? "text-danger" : "text-warning")}
        detail={
          groups.underMinIsr > 0
            ? `${formatCount(groups.underMinIsr)} refusing writes`
            : "With a copy out of sync"
        }
      />
      <Figure label="Moving" value={problem(groups.moving, "text-accent")} detail="To other nodes" />
      <Figure
        label="etcd"
        value={etcd?.reachable ? "Reachable" : <span className="text-danger">Unreachable</span>}
        detail={etcd?.endpoints.map((url) => new URL(url).host).join(", ")}
      />
    </FigureStrip>
  );
}

function ClusterAlerts(): ReactNode {
  const alerts = useLive().overview?.alerts.filter(({ id }) => id.startsWith("cluster:")) ?? [];
  if (alerts.length === 0) return null;
  return (
    <section aria-label="Needs attention" className="flex flex-col gap-2">
      {alerts.map(({ id, severity, message }) => (
        <Notice key={id} tone={severity}>
          {message}
        </Notice>
      ))}
    </section>
  );
}

export function ClusterPage(): ReactNode {
  return (
    <Loaded query={useCluster()}>
      {(cluster) => (
        <>
          {cluster.etcd && <ClusterFigures cluster={cluster} />}
          <NodesCard cluster={cluster} />
          <ClusterAlerts />
          <NodeJobs nodes={cluster.nodes} />
          {cluster.etcd && <Replication cluster={cluster} />}
          <ThisNode clustered={cluster.etcd !== null} />
        </>
      )}
    </Loaded>
  );
}
