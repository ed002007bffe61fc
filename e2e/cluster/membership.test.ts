import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../engine/testing/ports";
import { folderForTest, nodeForTest } from "../api/fixtures";
import { startNode } from "../support/node";
import { clusterForTest, SLOW } from "./fixtures";
import { whenWhole } from "./replicas";
import { createTopics, TOPICS, Workload } from "./workload";

test("a single node founds a cluster, is joined by two and is wiped, and nothing is lost", SLOW, async () => {
  const dataDir = await folderForTest();
  const ports = { http: await freePort(), kafka: await freePort() };
  const single = await nodeForTest({ dataDir, ports });
  await createTopics(single);
  const workload = await Workload.start([single.kafkaAddress]);
  onTestFinished(() => workload.stop());
  await workload.flows();
  await workload.settle();
  await single.stop();
  workload.allowMemoryLoss();

  const cluster = await clusterForTest({ size: 0 });
  const founder = await cluster.add(1, { dataDir, ports });
  await workload.flows();
  await Promise.all([cluster.add(2), cluster.add(3)]);
  await whenWhole(cluster, TOPICS);
  await workload.flows();

  await founder.wipe();
  await workload.flows();
  await founder.restart();
  await workload.expectIntact(cluster);
});

test("each wrong start is refused with its cause, and harms nothing", SLOW, async () => {
  const cluster = await clusterForTest({ size: 2 });
  const [first, second] = cluster.nodes;
  await first.api("POST", "/topics", { name: "orders", replicas: 2 });
  await first.api("POST", "/topics/orders/messages", { messages: [{ value: "kept" }] });
  const refusal = (cause: string) => new RegExp(`^braidmq: .*${cause}`, "im");

  const otherSecret = { env: { BRAIDMQ_CLUSTER_SECRET: "another secret" } };
  // Each first waits out a lease, in case the other process is dead.
  await Promise.all([
    expect(cluster.add(3, otherSecret)).rejects.toThrow(refusal("another BRAIDMQ_CLUSTER_SECRET")),
    expect(cluster.add(2)).rejects.toThrow(refusal("node 2 is already running")),
  ]);

  await second.kill("SIGTERM");
  const { dataDir } = second;
  await expect(cluster.add(3, { dataDir })).rejects.toThrow(refusal("node 2"));
  await expect(startNode({ dataDir, args: ["--node-id", "2"] })).rejects.toThrow(refusal("cluster"));
  await expect(cluster.add(2, { dataDir, args: ["--etcd-prefix", "/other"] })).rejects.toThrow(
    refusal("cluster"),
  );

  const single = await nodeForTest({ dataDir: await folderForTest(), args: ["--node-id", "3"] });
  await single.api("POST", "/topics", { name: "its-own" });
  await single.stop();
  await expect(cluster.add(3, { dataDir: single.dataDir })).rejects.toThrow(refusal("topics"));

  await second.restart();
  await whenWhole(cluster, ["orders"]);
  expect((await second.api("GET", "/cluster")).nodes).toMatchObject([{ id: 1 }, { id: 2 }]);
  expect((await second.api("GET", "/topics/orders/messages")).items).toMatchObject([{ value: "kept" }]);
});

test("a node whose id was taken while it was paused says so and exits", SLOW, async () => {
  const cluster = await clusterForTest({ size: 2 });
  const [first, paused] = cluster.nodes;
  paused.pause();
  await expect.poll(async () => (await first.api("GET", "/cluster")).nodes[1].alive).toBe(false);
  const successor = await cluster.add(2);
  paused.resume();
  expect(await paused.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/^braidmq: .*\n$/) });
  await successor.whenReady();
});

test("/ready gives the reason while a node drains, and /health stays 200", SLOW, async () => {
  const [, node] = (await clusterForTest({ size: 2 })).nodes;
  await node.api("POST", "/cluster/nodes/2/drain", {});
  await expect
    .poll(() => node.request("GET", "/ready"))
    .toEqual({ status: 503, body: { code: "NOT_READY", message: expect.stringMatching(/drain/) } });
  await node.api("GET", "/health");
});
