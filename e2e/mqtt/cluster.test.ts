import { afterAll, expect, test } from "vitest";
import { startCluster } from "../support/cluster";
import { connect, persistent, QOS_LEVELS, writeOverHttp } from "./fixtures";
import { Load } from "./load";

const cluster = await startCluster({ sessionSeconds: 4 });
afterAll(() => cluster.stop());
const [first, second, third] = cluster.nodes;

/** Until then, the loss of a node could take a group's only copy. */
async function whenWhole(): Promise<void> {
  await cluster.whenReady();
  for (const { id } of cluster.nodes)
    await expect
      .poll(() => first.api("GET", `/cluster/nodes/${id}/safe-to-stop`))
      .toMatchObject({ safe: true });
}

test.each(QOS_LEVELS)("subscribers on every node get what any node takes, at QoS %i", async (qos) => {
  const subscribers = [];
  for (const node of cluster.nodes)
    subscribers.push(await (await connect(node)).subscribe(`any/${qos}`, { qos }));
  const expected = [];
  for (const node of cluster.nodes) {
    await (await connect(node)).client.publishAsync(`any/${qos}`, `mqtt ${node.id}`, { qos });
    await subscribers[0].received(expected.push(`any/${qos} mqtt ${node.id}`));
  }
  for (const node of cluster.nodes) {
    await writeOverHttp(node, `any/${qos}`, [{ value: `http ${node.id}` }]);
    expected.push(`any/${qos} http ${node.id}`);
  }
  for (const subscriber of subscribers)
    expect((await subscriber.received(6)).sort()).toEqual(expected.sort());
});

test("a client takes its session over from another node", async () => {
  const old = await (await connect(first, persistent("roamer"))).subscribe("roaming", { qos: 1 });
  const successor = await connect(second, persistent("roamer"));
  await expect.poll(() => old.disconnectedWith).toBe(0x8e);
  await (await connect(third)).client.publishAsync("roaming", "found", { qos: 1 });
  expect([successor.connack.sessionPresent, await successor.received(1), old.lines]).toEqual([
    true,
    ["roaming found"],
    [],
  ]);
});

test("the loss of a node under load loses no message, session, retained message or will", {
  timeout: 240_000,
}, async () => {
  await (await (await connect(third, persistent("sleeper"))).subscribe("mail", { qos: 2 })).client.endAsync();
  const watcher = await (await connect(first)).subscribe("status", { qos: 2 });
  const victim = await connect(third, { will: { topic: "status", payload: "lost", qos: 2 } });
  await victim.client.publishAsync("state", "kept", { qos: 1, retain: true });
  await victim.client.publishAsync("mail", "waiting", { qos: 2 });
  await whenWhole();
  const load = await Load.start(cluster.nodes, (topic) => cluster.whenInSync(topic));
  await load.progress();

  await third.kill();
  expect(await watcher.received(1)).toEqual(["status lost"]);
  await load.progress();
  const sleeper = await (await connect(second, persistent("sleeper"))).subscribe("state", { qos: 1 });
  expect((await sleeper.received(2)).sort()).toEqual(["mail waiting", "state kept"]);

  await third.restart();
  await whenWhole();
  await second.kill();
  await load.progress();
  await load.stopAndCheck(first);
  expect([watcher.client.connected, watcher.lines]).toEqual([true, ["status lost"]]);
});
