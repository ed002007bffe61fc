import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { kcat } from "../kafka/clients/kcat";
import { eventually } from "../support/cluster";
import { clusterForFile, SLOW, workloadForFile } from "./fixtures";
import { letLead, partitionsOf, readAll } from "./replicas";
import { TOPICS } from "./workload";

/** Twice the lease, so that every node must assume that it has lapsed. */
const OUTAGE_MS = 4000;

const cluster = await clusterForFile();
const workload = await workloadForFile(cluster);
const { etcd } = cluster;

test.each([
  { name: "killed", begin: () => etcd.kill(), end: () => etcd.restart() },
  { name: "paused", begin: () => etcd.pause(), end: () => etcd.resume() },
])("writes go on while etcd is $name", SLOW, async ({ begin, end }) => {
  await workload.flows();
  await begin();
  try {
    await sleep(OUTAGE_MS);
    await workload.flows();
    expect(await cluster.node(1).api("GET", "/cluster")).toMatchObject({ etcd: { reachable: false } });
  } finally {
    await end();
  }
  await workload.flows();
  expect(cluster.running).toHaveLength(3);
  await workload.expectIntact(cluster);
});

test("with one replica of three, writes are refused and leave no trace", SLOW, async () => {
  const [survivor, ...others] = cluster.nodes;
  await letLead(cluster, survivor, TOPICS);
  await workload.flows();
  await Promise.all(others.map((node) => node.kill()));
  await eventually(async () => {
    for (const { isr } of await partitionsOf(survivor, TOPICS)) expect(isr).toEqual([survivor.id]);
  });

  const before = await readAll(survivor, TOPICS);
  const expectRefusals = async (topic: string) => {
    const body = { partition: 0, messages: [{ value: "-1" }] };
    expect(await survivor.request("POST", `/topics/${topic}/messages`, body)).toMatchObject({
      status: 503,
      body: { code: "NOT_ENOUGH_REPLICAS" },
    });
    const once = ["-P", "-t", topic, "-X", "acks=all", "-X", "retries=0"];
    await expect(kcat(survivor, once, ["-1"])).rejects.toThrow(/Not enough in-sync replicas/);
  };
  await Promise.all(TOPICS.map(expectRefusals));
  expect(await readAll(survivor, TOPICS)).toEqual(before);

  await others[0].restart();
  await workload.flows();
  await others[1].restart();
  await workload.expectIntact(cluster);
});

test.each(["SIGKILL", "SIGTERM"] as const)(
  "after %s to every node under load, disk topics are whole and memory reuses no offset",
  SLOW,
  async (signal) => {
    await workload.flows();
    await Promise.all(cluster.nodes.map((node) => node.kill(signal)));
    await etcd.restart();
    await Promise.all(cluster.nodes.map((node) => node.restart()));
    await workload.settle();
    workload.allowMemoryLoss();
    await workload.expectIntact(cluster);
  },
);
