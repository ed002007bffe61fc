import type { Identity } from "../../access/types";
import type { Family } from "../../metrics/prometheus";
import type { Broker } from "../../types";
import { Inventories } from "../gate/inventory";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import type { Alert } from "../types";
import { takeCensus } from "./census";
import { clusterAlerts } from "./cluster-alerts";
import { clusterFamilies } from "./families";
import { electByForce } from "./forced-election";
import { listGroups, viewGroups } from "./group-list";
import { listHistory } from "./history";
import { getJob } from "./jobs";
import { moveReplicas, withoutMove } from "./moves";
import { drainNode, removeNode } from "./node-operations";
import { rebalanceLeaders, spreadReplicas } from "./rebalance";
import { reasonsNotToStop } from "./safe-to-stop";
import { Scope } from "./scope";
import type { ClusterAdmin, ClusterView, EtcdFacts, GroupView } from "./types";

export function createClusterAdmin(
  broker: Broker,
  etcd: EtcdFacts = { endpoints: [], prefix: "" },
  inventories = new Inventories(broker),
): {
  admin: Served<ClusterAdmin>;
  alerts(identity: Identity): Promise<Alert[]>;
  families(): Promise<Family[]>;
} {
  const whole = new Scope(broker, etcd);
  const cluster = async (): Promise<ClusterView> => (await takeCensus(whole)).view;
  const seen =
    <Request, Result>(call: (scope: Scope, request: Request) => Promise<Result>) =>
    async (request: Request, identity: Identity): Promise<Result> => {
      const sight = new Sight(identity);
      return call(whole.seenBy(sight, await inventories.of(sight)), request);
    };

  const admin: Served<ClusterAdmin> = {
    cluster,
    listReplicaGroups: seen(listGroups),
    clusterHistory: seen(listHistory),

    safeToStop: seen(async (scope, { id }) => {
      const reasons = await reasonsNotToStop(scope, id);
      return { safe: reasons.length === 0, reasons };
    }),
    drainNode: seen((scope, { id, dryRun = false }) => drainNode(scope, id, dryRun)),
    async activateNode({ id }) {
      if (whole.requireNode(id).status !== "active") await whole.setStatus(id, "active");
      return cluster();
    },
    removeNode: seen((scope, { id, dryRun = false }) => removeNode(scope, id, dryRun)),

    moveReplicas: seen((scope, { replicas, dryRun = false, ...ref }) =>
      moveReplicas(scope, ref, replicas, dryRun),
    ),
    cancelMove: seen(async (scope, ref) => {
      await scope.update([scope.requireGroup(ref).id], (state) => withoutMove(state, scope.cluster.nodes));
      return (await viewGroups(scope, [scope.requireGroup(ref)]))[0] as GroupView;
    }),
    rebalanceLeaders: ({ dryRun = false }) => rebalanceLeaders(whole, dryRun),
    spreadReplicas: ({ dryRun = false }) => spreadReplicas(whole, dryRun),
    forceElection: seen(electByForce),

    getJob: seen((scope, { id }) => getJob(scope, id)),
  };
  return {
    admin,
    alerts: (identity) => seen(clusterAlerts)(undefined, identity),
    families: () => clusterFamilies(whole),
  };
}
