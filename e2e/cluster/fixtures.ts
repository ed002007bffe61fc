import { afterAll, beforeEach, onTestFailed, onTestFinished } from "vitest";
import { type ClusterOptions, type RunningCluster, startCluster } from "../support/cluster";
import { whenWhole } from "./replicas";
import { createTopics, TOPICS, Workload } from "./workload";

/** Short, since each failure is waited out. What the tests check must also hold through a needless election. */
const QUICK_FAILOVER = {
  sessionSeconds: 2,
  args: ["--replica-lag-limit", "3s"],
  // These nodes are killed before V8's optimiser, a quarter of their CPU time, has paid for itself.
  nodeArgs: ["--no-opt"],
};
const SHOWN_LOG_LINES = 30;

export const SLOW = { timeout: 240_000 };

/** Each node's log, and the worst groups and latest events as one of them sees them. */
async function printState(cluster: RunningCluster): Promise<void> {
  for (const node of cluster.nodes) {
    node.resume();
    console.error(`Node ${node.id}:\n${node.output.split("\n").slice(-SHOWN_LOG_LINES).join("\n")}`);
  }
  for (const path of ["/cluster/replica-groups?limit=3", "/cluster/events?limit=12"]) {
    const answer = await cluster.running[0]?.request("GET", path);
    for (const item of answer?.body.items ?? [])
      console.error(JSON.stringify({ ...item, groups: undefined }));
  }
}

export async function clusterForTest(options: ClusterOptions = {}): Promise<RunningCluster> {
  const cluster = await startCluster({ ...QUICK_FAILOVER, ...options });
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") await printState(cluster).catch(console.error);
    await cluster.stop();
  });
  return cluster;
}

/** Three nodes for all of a file's tests. Each finds them running and ready, however the last one ended. */
export async function clusterForFile(): Promise<RunningCluster> {
  const cluster = await startCluster(QUICK_FAILOVER);
  afterAll(() => cluster.stop());
  beforeEach(async () => {
    onTestFailed(() => printState(cluster));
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
