import { expect, test, vi } from "vitest";
import { BrokerError } from "../common/errors";
import { openTestCluster } from "../testing/cluster";
import { appendAsLeader } from "../topics/writes/publish";
import { RemoteLink } from "./consumers/remote-link";
import { batchOf, consume, declare, numbered, on, publish, registerKinds, WAIT } from "./testing/queues";

async function open(request = {}) {
  const cluster = await openTestCluster({ onStart: registerKinds });
  const queue = await declare(cluster.node(1), request);
  await cluster.whenWhole();
  const home = cluster.node((await cluster.node(1).queues.status(queue)).node);
  const [near, far] = cluster.brokers.filter((each) => each !== home);
  return { cluster, queue, home, near, far };
}

test("a consumer on another node works as one at the home", async () => {
  const { queue, home, near, far } = await open();
  expect(home.topics.partition(home.topics.find("jobs"), 0).role).toBe("leader");
  await publish(far, on(far, queue), numbered(20_000));
  const poller = await consume(near, on(near, queue), { polls: true });
  expect([await poller.consumer.poll(), poller.texts]).toEqual([19_999, ["0"]]);
  await poller.consumer.close();

  const stalled = await consume(near, on(near, queue), { prefetch: 10 });
  stalled.hasRoom = false;
  await vi.waitFor(async () => expect((await home.queues.status(on(home, queue))).unacked).toBe(10), WAIT);
  await stalled.consumer.close();

  const inTransit = vi.spyOn(RemoteLink.prototype, "onLetter").mockImplementation(() => {});
  const hasty = await consume(near, on(near, queue), { prefetch: 10 });
  await vi.waitFor(async () => expect((await home.queues.status(on(home, queue))).unacked).toBe(10), WAIT);
  await hasty.consumer.close();
  inTransit.mockRestore();

  const receiver = await consume(near, on(near, queue), { acksAtOnce: true });
  expect(await receiver.whenReceived(20_000)).toEqual(numbered(20_000));
  expect(receiver.received.filter(({ redelivered }) => redelivered)).toHaveLength(1);
  await receiver.consumer.whenStored();
  expect((await far.queues.statuses([on(far, queue)])).get(queue.id)).toMatchObject({ ready: 0, unacked: 0 });
  await far.queues.delete(on(far, queue));
  await vi.waitFor(() => expect(receiver.ended?.code).toBe("QUEUE_NOT_FOUND"), WAIT);
});

test.each([true, false])("consumers and publishers outlast the home (handed over: %s)", async (handOver) => {
  const { cluster, queue, home, near, far } = await open({ rules: { autoDelete: true } });
  const receiver = await consume(near, on(near, queue));
  await publish(far, on(far, queue), ["acked", "held"]);
  await receiver.whenReceived(2);
  receiver.settle("ack", "acked");
  await receiver.consumer.whenStored();
  receiver.acksAtOnce = true;

  const outlet = far.queues.outlet("amqp");
  const stopping = cluster.stop(home.nodeId, { handOver });
  const sent = [];
  for (const text of numbered(200)) {
    sent.push(publish(far, on(far, queue), [text], outlet));
    await new Promise(setImmediate);
  }
  await Promise.all([stopping, ...sent]);
  await vi.waitFor(() => expect(new Set(receiver.texts).size).toBe(202), WAIT);
  expect([...new Set(receiver.texts)]).toEqual(["acked", "held", ...numbered(200)]);
  await vi.waitFor(
    () => expect(receiver.texts.filter((text) => text === "held").length).toBeGreaterThan(1),
    WAIT,
  );
  expect(receiver.texts.filter((text) => text === "acked")).toHaveLength(1);
  expect(receiver.resets).toBeGreaterThan(0);
});

test("what a dead node's consumer held goes to the others, and its bound queues go", async () => {
  const { cluster, queue, home, near, far } = await open();
  const bound = await declare(near, { name: "bound", rules: { boundTo: near.queues.process } });
  const boundAtHome = on(home, bound);
  await publish(far, on(far, queue), ["a"]);
  await (await consume(near, on(near, queue))).whenReceived(1);
  const other = await consume(far, on(far, queue));
  await cluster.stop(near.nodeId);
  expect(await other.whenReceived(1)).toEqual(["a"]);
  await vi.waitFor(() => expect(boundAtHome.deleted).toBe(true), WAIT);
});

test("a queue follows partitions that other nodes lead", async () => {
  const { cluster, near } = await open({ name: "first" });
  await near.topics.create({ name: "jobs", partitions: 6 });
  const receiver = await consume(near, await declare(near), { acksAtOnce: true });
  for (const text of numbered(6)) {
    const copies = cluster.brokers.map(({ topics }) => topics.partition(topics.find("jobs"), Number(text)));
    await appendAsLeader(
      copies.find(({ role }) => role === "leader"),
      batchOf([text]),
      "kafka",
    );
  }
  expect((await receiver.whenReceived(6)).toSorted()).toEqual(numbered(6));
});

test("a purge that is asked for again, of its home or the next, is done once", async () => {
  const { cluster, queue, home, near, far } = await open();
  await publish(far, on(far, queue), numbered(3));
  const call = near.cluster.call.bind(near.cluster);
  let isAnswerLost = false;
  vi.spyOn(near.cluster, "call").mockImplementation(async (nodeId, method, ...rest) => {
    const answer = await call(nodeId, method, ...rest);
    if (method !== "queue.purge" || isAnswerLost) return answer;
    isAnswerLost = true;
    await publish(far, on(far, queue), ["between"]);
    throw new BrokerError("OUTCOME_UNKNOWN", "No answer");
  });
  const purge = vi.spyOn(near.queues.operations, "purge");
  expect(await near.queues.purge(on(near, queue))).toBe(3);

  await cluster.stop(home.nodeId);
  await cluster.whenWhole();
  expect(await near.queues.operations.purge(...purge.mock.calls[0])).toBe(3);
  expect(await (await consume(far, on(far, queue))).whenReceived(1)).toEqual(["between"]);
});
