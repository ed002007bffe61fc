import { expect, test } from "vitest";
import { clusterForFile, SLOW } from "../cluster/fixtures";
import { eventually } from "../support/cluster";
import { channelTo } from "./fixtures";
import { KEPT_QUEUE, leaveKeepsakes } from "./keepsakes";
import { Ledger, untilProgress } from "./ledger";

const cluster = await clusterForFile();

test("topology, acks in any order, dead letters and delayed messages survive their node", SLOW, async () => {
  await (await channelTo(cluster.node(1))).assertQueue(KEPT_QUEUE);
  await cluster.whenInSync(KEPT_QUEUE);
  const home = await cluster.leaderOf(KEPT_QUEUE);
  const check = await leaveKeepsakes(await channelTo(home));
  await home.kill();
  await check(cluster.running[0]);
});

test("no confirmed message is lost with a queue's node, and clients of the others go on", SLOW, async () => {
  const ledger = new Ledger("failover");
  await ledger.declare(cluster.node(1));
  const clients = new Map();
  const attach = async (node) =>
    clients.set(node, {
      consumer: await ledger.consumeThrough(node),
      publisher: await ledger.publishThrough(node),
    });
  async function untilAllGoOn() {
    const running = cluster.running.map((node) => clients.get(node));
    await untilProgress(
      running.map(({ publisher }) => publisher),
      running.map(({ consumer }) => consumer),
    );
    expect(running.filter(({ publisher, consumer }) => !publisher.isOpen || !consumer.isOpen)).toEqual([]);
  }

  const backlogEpoch = () =>
    eventually(
      async () => (await cluster.node(1).api("GET", `/topics/${ledger.backlog}`)).partitions[0].leaderEpoch,
    );

  const firstEpoch = await backlogEpoch();
  for (const node of cluster.nodes) await attach(node);
  const signals = ["SIGKILL", "SIGTERM"] as const;
  for (const signal of signals) {
    await cluster.whenReady();
    await cluster.whenInSync(ledger.jobs);
    await untilAllGoOn();
    const home = await cluster.leaderOf(ledger.jobs);
    await home.kill(signal);
    await untilAllGoOn();
    await home.restart();
    await attach(home);
  }
  // A loaded machine adds elections of its own.
  const failovers = Math.max(signals.length, (await backlogEpoch()) - firstEpoch);
  await ledger.verify(cluster.node(1), { interruptedPublishers: failovers * cluster.nodes.length });
});
