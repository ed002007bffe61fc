import { expect, test, vi } from "vitest";
import { TABLE } from "./stored";
import { openNodes, QUIETLY, subscription, WAIT, willOf } from "./testing/nodes";

const IDS = Array.from({ length: 24 }, (_, index) => `device-${index}`);

test("a session moves between nodes, with its routes", async () => {
  const { node, wills } = await openNodes();
  const old = await node(1).connect("a", { will: willOf("offline") });
  await old.session.subscribe([subscription("t", 1)]);
  await old.session.write([["key", Buffer.from("value")]]);
  expect(node(3).subscriptions.match("t", 0)).toMatchObject({ nodes: [1], local: [] });
  expect(node(3).subscriptions.match("t", 1).queues).toMatchObject([{ id: old.session.queue?.id }]);

  const next = await node(2).connect("a");
  expect([old.ended, wills]).toEqual([["takenOver"], ["offline"]]);
  expect(next.session.takeValues()).toEqual(new Map([["key", Buffer.from("value")]]));
  expect(node(1).subscriptions.match("t", 0)).toMatchObject({ nodes: [2], local: [] });
  expect(node(2).subscriptions.match("t", 0).local[0]?.client).toBe(next);

  await next.session.close(QUIETLY);
  expect(node(3).subscriptions.match("t", 0).nodes).toEqual([]);

  const rivals = await Promise.all(
    [1, 2, 3, 1, 2, 3].map((id) => node(id).connect("a", { cleanStart: true })),
  );
  expect(rivals.filter(({ ended }) => ended.length === 0)).toHaveLength(1);
  await vi.waitFor(() => expect([1, 2, 3].flatMap((id) => node(id).queueNames)).toEqual([]), WAIT);
});

test("the loss of a node fires its clients' wills once, and a new coordinator fires no other", async () => {
  const { cluster, node, stop, wills } = await openNodes();
  const connectAll = (nodeId: number, prefix: string) =>
    Promise.all(IDS.map((id) => node(nodeId).connect(prefix + id, { will: willOf(prefix + id) })));
  await node(1).connect("first");
  await cluster.whenWhole();
  const doomed = (
    await cluster.leaderOf(TABLE.name, node(1).sessions.calls.shardOf("stays-device-0"), "internal")
  ).broker.nodeId;
  const survivor = (doomed % 3) + 1;
  const [lost, staying] = await Promise.all([connectAll(doomed, "lost-"), connectAll(survivor, "stays-")]);
  await Promise.all(lost.map(({ session }) => session.subscribe([subscription("t", 1)])));

  const stopping = stop(doomed);
  const count = async ({ session }: (typeof staying)[number]) => {
    for (let value = 1; value <= 5; value++) await session.write([["count", Buffer.from([value])]]);
  };
  await Promise.all([stopping, ...staying.map(count)]);
  await vi.waitFor(() => expect(wills.length).toBeGreaterThanOrEqual(IDS.length), WAIT);
  await vi.waitFor(() => expect(node(survivor).subscriptions.match("t", 0).nodes).toEqual([]), WAIT);
  expect(staying.flatMap(({ ended }) => ended)).toEqual([]);

  await cluster.start(doomed);
  await cluster.whenWhole();
  await Promise.all(staying.map(({ session }) => session.close(QUIETLY)));
  for (const { session } of await connectAll(doomed, "stays-"))
    expect(session.takeValues()).toEqual(new Map([["count", Buffer.from([5])]]));
  for (const { session } of await connectAll(survivor, "lost-")) expect(session.queue).toBeDefined();
  expect(wills.toSorted()).toEqual(IDS.map((id) => `lost-${id}`).sort());
});
