/** What a larger cluster costs each node. All share this machine, so only the cost of a message counts. */
import { type Cell, cell, type Scenario } from "../harness/types";
import { measureIdle } from "../measure/idle-cluster";
import { measureLoad } from "../measure/runs";
import { startBraidMqCluster } from "../peers/braidmq";
import { produceReplicated, REPLICAS, warmed } from "./replicated";
import { MEDIUM, temporaryTopic } from "./shared";

const SIZES = [3, 12, 24];
const IDLE_PARTITIONS_PER_NODE = 10;
/** Each node compiles its own code, on its share of the cores. */
const WARM_UP_MS_PER_NODE = 1_500;

function cellsOn(size: number): Cell[] {
  const fixture = warmed((context) => startBraidMqCluster(context, size), WARM_UP_MS_PER_NODE * size);
  // Each node has the load that it has among three. With less, fewer batches would share a sync.
  const traffic = { ...MEDIUM, connections: (MEDIUM.connections * size) / REPLICAS };
  const common = { subject: "braidmq", fixture, extraTimeMs: 120_000 };
  return [
    cell({
      ...common,
      workload: `idle, ${size} nodes`,
      async run(cluster, context) {
        const shape = { partitions: IDLE_PARTITIONS_PER_NODE * size, replicas: REPLICAS };
        await temporaryTopic(context.scope, cluster.nodes[0], "synced", shape);
        return measureIdle(cluster, context);
      },
    }),
    cell({
      ...common,
      workload: `synced ${MEDIUM.name}, ${size} nodes`,
      run: async (cluster, context) =>
        measureLoad(context, cluster, await produceReplicated(context.scope, cluster, "synced", traffic)),
    }),
  ];
}

export const clusterSize: Scenario = {
  name: "cluster-size",
  summary: "an idle node's CPU and memory, and the CPU for a replicated message, as a cluster grows",
  targets: [],
  ranking: [
    { workload: /^idle/, by: "brokerCpuPercent" },
    { workload: /^synced/, by: "messagesPerCpuSecond", diskCopies: REPLICAS },
  ],
  cells: SIZES.flatMap(cellsOn),
};
