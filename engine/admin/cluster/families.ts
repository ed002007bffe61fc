/** The cluster's problems as Prometheus metrics. Every node gives the same, and a single node has none. */
import type { GroupState } from "../../cluster/group-state";
import { type Family, gauge } from "../../metrics/prometheus";
import { takeCensus } from "./census";
import type { Scope } from "./scope";

export async function clusterFamilies(scope: Scope): Promise<Family[]> {
  const { view, unhealthy } = await takeCensus(scope);
  async function partitionsIn(groups: readonly GroupState[]): Promise<number> {
    let count = 0;
    for (const { id } of groups) count += (await scope.contents.tally(id)).partitionCount;
    return count;
  }
  const underMinIsr = await partitionsIn(unhealthy["under-min-isr"]);
  const down = view.nodes.filter(({ alive, status }) => !alive && status !== "leaving");
  return [
    gauge(
      "offline_partitions",
      "The cluster's partitions that have no live leader",
      await partitionsIn(unhealthy.offline),
    ),
    gauge(
      "under_replicated_partitions",
      "The cluster's partitions that have a leader, and a replica out of sync",
      underMinIsr + (await partitionsIn(unhealthy["under-replicated"])),
    ),
    gauge("under_min_isr_partitions", "Those of them with too few in sync to take writes", underMinIsr),
    gauge("nodes_down", "The cluster's nodes that are down", down.length),
    gauge(
      "etcd_unreachable",
      "1 while this node of a cluster cannot reach etcd",
      Number(view.etcd?.reachable === false),
    ),
  ];
}
