import { afterAll, beforeEach, onTestFailed, onTestFinished } from "vitest";
import { type ClusterOptions, type RunningCluster, startCluster } from "../support/cluster";
import { whenWhole } from "./replicas";
import { createTopics, TOPICS, Workload } from "./workload";

/** Short, since each failure is waited out. What the tests check must also hold through a needless election. */
const QUICK_FAILOVER = { sessionSeconds: 2, args: ["--replica-lag-limit", "3s"] };
const SHOWN_LOG_LINES = 30;

export const SLOW = { timeout: 240_000 };

function printLogs(cluster: RunningCluster): void {
  const logs = cluster.nodes.map(
    ({ id, output }) => `Node ${id}:\n${output.split("\n").slice(-SHOWN_LOG_LINES).join("\n")}`,
  );
  console.error(logs.join("\n"));
}

export async function clusterForTest(options: ClusterOptions = {}): Promise<RunningCluster> {
  const cluster = await startCluster({ ...QUICK_FAILOVER, ...options });
  onTestFinished(() => cluster.stop());
  onTestFailed(() => printLogs(cluster));
  return cluster;
}

/** Three nodes for all of a file's tests. Each finds them running and ready, however the last one ended. */
export async function clusterForFile(): Promise<RunningCluster> {
  const cluster = await startCluster(QUICK_FAILOVER);
  afterAll(() => cluster.stop());
  beforeEach(async () => {
    onTestFailed(() => printLogs(cluster));
    for (const node of cluster.nodes) node.resume();
    await Promise.all(cluster.nodes.map((node) => node.running || node.restart()));
    await cluster.whenReady();
  });
  return cluster;
}

export async function workloadForFile(cluster: RunningCluster): Promise<Workload> {
  await createTopics(cluster.node(1), { replicas: 3 });
  await whenWhole(cluster, TOPICS);
  const workload = await Workload.start(cluster.kafkaAddresses);
  afterAll(() => workload.stop());
  return workload;
}
