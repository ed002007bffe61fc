import type { Context, Measurement } from "../harness/types";
import type { KafkaCluster } from "../peers/types";
import { cpuSeconds, residentMb } from "./process-usage";
import { profiled, untilIdle } from "./runs";

const IDLE_MS = 10_000;

/** Of the busiest node, and of the largest. */
export async function measureIdle(cluster: KafkaCluster, context: Context): Promise<Measurement> {
  const pids = cluster.nodes.map(({ pid }) => pid);
  await Promise.all(pids.map((pid) => untilIdle(context, pid)));
  const before = pids.map(cpuSeconds);
  await profiled(context, cluster, () => context.scope.sleep(IDLE_MS));
  const busiest = Math.max(...pids.map((pid, at) => cpuSeconds(pid) - (before[at] as number)));
  return { brokerCpuPercent: (100_000 * busiest) / IDLE_MS, memoryMb: Math.max(...pids.map(residentMb)) };
}
