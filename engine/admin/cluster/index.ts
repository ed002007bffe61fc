import type { Broker } from "../../types";
import type { Alert } from "../types";
import { takeCensus } from "./census";
import { clusterAlerts } from "./cluster-alerts";
import { electByForce } from "./forced-election";
import { listGroups, viewGroups } from "./group-list";
import { listHistory } from "./history";
import { getJob } from "./jobs";
import { moveReplicas, withoutMove } from "./moves";
import { drainNode, removeNode } from "./node-operations";
import { rebalanceLeaders, spreadReplicas } from "./rebalance";
import { reasonsNotToStop } from "./safe-to-stop";
import { Scope } from "./scope";
import type { ClusterAdmin, EtcdFacts, GroupView } from "./types";

export function createClusterAdmin(
  broker: Broker,
  etcd: EtcdFacts = { endpoints: [], prefix: "" },
): { admin: ClusterAdmin; alerts(): Promise<Alert[]> } {
  const scope = new Scope(broker, etcd);

  const admin: ClusterAdmin = {
    cluster: async () => (await takeCensus(scope)).view,
    listReplicaGroups: (request) => listGroups(scope, request),
    clusterHistory: (request) => listHistory(scope, request),

    async safeToStop({ id }) {
      const reasons = await reasonsNotToStop(scope, id);
      return { safe: reasons.length === 0, reasons };
    },
    drainNode: ({ id, dryRun = false }) => drainNode(scope, id, dryRun),
    async activateNode({ id }) {
      if (scope.requireNode(id).status !== "active") await scope.setStatus(id, "active");
      return admin.cluster();
    },
    removeNode: ({ id, dryRun = false }) => removeNode(scope, id, dryRun),

    moveReplicas: ({ replicas, dryRun = false, ...ref }) => moveReplicas(scope, ref, replicas, dryRun),
    async cancelMove(ref) {
      await scope.update([scope.requireGroup(ref).id], (state) => withoutMove(state, scope.cluster.nodes));
      return (await viewGroups(scope, [scope.requireGroup(ref)]))[0] as GroupView;
    },
    rebalanceLeaders: ({ dryRun = false }) => rebalanceLeaders(scope, dryRun),
    spreadReplicas: ({ dryRun = false }) => spreadReplicas(scope, dryRun),
    forceElection: (request) => electByForce(scope, request),

    getJob: ({ id }) => getJob(scope, id),
  };
  return { admin, alerts: () => clusterAlerts(scope) };
}
