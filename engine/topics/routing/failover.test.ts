import { expect, onTestFinished, test, vi } from "vitest";
import { openTestCluster } from "../../testing/cluster";
import { partitionOf, recordOf } from "../../testing/messages";

test("a publish waits for a leader for as long as a lease can take to lapse", async () => {
  const cluster = await openTestCluster({ size: 2, leaseSeconds: 600 });
  await cluster.node(1).topics.create({ name: "t", settings: { replicas: 1 } });
  await cluster.stop((await cluster.leaderOf("t")).broker.nodeId);
  const [other] = cluster.brokers;
  const publishing = other.topics.publish(partitionOf(other, "t"), [recordOf("a")], "http");
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 300_000);
  onTestFinished(() => clock.mockRestore());
  await cluster.start(3 - other.nodeId);
  await expect(publishing).resolves.toMatchObject({ count: 1 });
});
