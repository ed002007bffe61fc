import { describe, expect, test } from "vitest";
import { type ClusterNode, eventually } from "../support/cluster";
import { clusterForFile, SLOW, workloadForFile } from "./fixtures";
import { letLead, partitionsOf, whenWhole } from "./replicas";
import { TOPICS } from "./workload";

const cluster = await clusterForFile();
const workload = await workloadForFile(cluster);

interface Failure {
  name: string;
  begin(node: ClusterNode): unknown;
  end(node: ClusterNode): unknown;
}

const FAILURES: Failure[] = [
  { name: "killed", begin: (node) => node.kill(), end: (node) => node.restart() },
  { name: "paused", begin: (node) => node.pause(), end: (node) => node.resume() },
  {
    name: "stopped",
    begin: async (node) => expect(await node.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" }),
    end: (node) => node.restart(),
  },
];

// Node 1 is also the controller, so the election needs a new one first.
describe.each([
  { role: "leader", leaderId: 1, victimId: 1 },
  { role: "follower", leaderId: 2, victimId: 3 },
])("nothing is lost under load, and writes go on, when the $role", ({ leaderId, victimId }) => {
  test.each(FAILURES)("is $name", SLOW, async ({ begin, end }) => {
    const victim = cluster.node(victimId);
    await letLead(cluster, cluster.node(leaderId), TOPICS);
    await workload.flows();

    await begin(victim);
    await workload.flows();
    await eventually(async () => {
      const partitions = await partitionsOf(cluster.node(2), TOPICS);
      expect(partitions.filter(({ isr }) => isr.includes(victimId))).toEqual([]);
    });

    await end(victim);
    await whenWhole(cluster, TOPICS);
    await workload.expectIntact(cluster);
  });
});

test("a leader that is killed and back at once, with no memory, makes nobody truncate", SLOW, async () => {
  await letLead(cluster, cluster.node(2), TOPICS);
  await workload.flows();
  await cluster.node(2).kill();
  await cluster.node(2).restart();
  await workload.expectIntact(cluster);
});

test("a rolling restart that waits only for /ready keeps everything, in memory too", SLOW, async () => {
  await workload.flows();
  const began = Date.now();
  for (const node of cluster.nodes) {
    await node.restart();
    await node.whenReady();
  }
  const { items } = await cluster.node(1).api("GET", "/cluster/events?limit=100");
  expect(items.filter(({ time }) => time >= began)).toContainEqual(
    expect.objectContaining({ kind: "election", cause: expect.stringMatching(/is stopping/) }),
  );
  await workload.expectIntact(cluster);
});

test("a storage switch holds when the leader is killed right after it", SLOW, async () => {
  const NEXT = { memory: "kv", kv: "segment", segment: "memory" };
  await letLead(cluster, cluster.node(3), TOPICS);
  await workload.flows();
  for (const topic of TOPICS)
    await cluster.node(2).api("PUT", `/topics/${topic}/storage`, { engine: NEXT[topic] });
  await cluster.node(3).kill();
  await workload.flows();
  // Node 3 misses the switch back.
  for (const topic of TOPICS) await cluster.node(1).api("PUT", `/topics/${topic}/storage`, { engine: topic });
  await workload.flows();
  await cluster.node(3).restart();
  await workload.expectIntact(cluster);

  for (const { topic, spans } of await partitionsOf(cluster.node(3), TOPICS)) {
    expect(spans.map(({ engine }) => engine)).toEqual([topic, NEXT[topic], topic]);
  }
});
