import type { ReactNode } from "react";
import type { ClusterView } from "@/engine/admin/types";
import { EventHistory } from "./event-history";
import { MovesCard } from "./moves-card";
import { ReplicaGrid } from "./replica-grid";

/** Where the replicas are, and how they came to be there: of the whole cluster, or of one topic. */
export function Replication({ cluster, topic }: { cluster: ClusterView; topic?: string }): ReactNode {
  const sideBySide = cluster.nodes.length <= 3 ? "min-[87rem]:grid-cols-[minmax(0,2fr)_minmax(0,1fr)]" : "";
  return (
    <>
      {cluster.groups.moving > 0 && <MovesCard topic={topic} />}
      <div className={`grid items-start gap-4 ${sideBySide}`}>
        <ReplicaGrid nodes={cluster.nodes} topic={topic} />
        <EventHistory topic={topic} />
      </div>
    </>
  );
}
