import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { BrokerError } from "../../common/errors";
import { Caller, unreachable } from "../../protocols/peer/calls";
import { openTestCluster } from "../../testing/cluster";
import { startEtcd } from "../../testing/etcd";
import { partitionOf, recordOf, valuesOf } from "../../testing/messages";

let etcd: Awaited<ReturnType<typeof startEtcd>>;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

const INDEXES = [0, 1, 2];

async function setUp(request = {}) {
  const cluster = await openTestCluster({ etcd });
  await cluster
    .node(1)
    .topics.create({ name: "t", partitions: 3, settings: { dedupWindowMs: 600_000 }, ...request });
  await cluster.whenWhole();
  const leaders = () => Promise.all(INDEXES.map((index) => cluster.leaderOf("t", index)));
  return {
    cluster,
    brokers: (await leaders()).map(({ broker }) => broker),
    stored: async () =>
      (await Promise.all((await leaders()).map(({ partition }) => valuesOf(partition)))).flat().sort(),
  };
}

const send = (broker, index, messages) =>
  broker.topics.publish(partitionOf(broker, "t", index), messages.map(recordOf), "http");
const sendIds = (broker, index, ids) =>
  send(
    broker,
    index,
    ids.map((id) => ({ value: id, id })),
  );

/** Replaces the next call of `method` from one node to another. */
function intercept(method, replacement) {
  const { call } = Caller.prototype;
  const spy = vi.spyOn(Caller.prototype, "call").mockImplementation(function (this: Caller, ...args) {
    if (args[0] !== method) return call.apply(this, args);
    spy.mockRestore();
    return replacement(() => call.apply(this, args));
  });
}

const noAnswer = () => Promise.reject(new BrokerError("OUTCOME_UNKNOWN", "No answer came"));

test.each(["segment", "kv", "memory"])(
  "on %s an id is stored once, whichever nodes take its repeats and whichever leaders stop",
  async (storage) => {
    const { cluster, brokers, stored } = await setUp({ storage });
    const acknowledged = new Set();
    /** Each node sends each id to a partition of its own, until it is acknowledged. */
    const sendEverywhere = (senders, ids) =>
      Promise.all(
        senders.map(async (broker, at) => {
          for (const [step, id] of ids.entries()) {
            const attempt = () => sendIds(broker, (at + step) % 3, [id]);
            await vi.waitFor(attempt, { timeout: 30_000 });
            acknowledged.add(id);
          }
        }),
      );
    const idsOf = (round) => Array.from({ length: 12 }, (_, n) => `${round}-${n}`);

    await sendEverywhere(cluster.brokers, idsOf("before"));
    const [owner] = brokers;
    const survivors = cluster.brokers.filter((broker) => broker !== owner);
    await Promise.all([sendEverywhere(survivors, idsOf("during")), cluster.stop(owner.nodeId)]);
    await cluster.start(owner.nodeId);
    await cluster.whenWhole();
    for (const broker of cluster.brokers) {
      expect(await sendIds(broker, 1, [...acknowledged])).toMatchObject({ count: 0, duplicates: 24 });
    }
    expect(await stored()).toEqual([...acknowledged].sort());
  },
);

test("a publish waits out a failover, and is never sent again once it may have been stored", async () => {
  const { cluster, brokers, stored } = await setUp();
  const [sender, leader] = brokers;
  intercept("publish", (deliver) => deliver().then(noAnswer));
  await expect(send(sender, 1, [{ value: "doubtful" }])).rejects.toMatchObject({
    code: "OUTCOME_UNKNOWN",
    message: expect.stringContaining("may or may not have stored"),
  });
  intercept("publish", async () => {
    await cluster.stop(leader.nodeId);
    throw unreachable(leader.nodeId, "it has stopped");
  });
  expect(await send(sender, 1, [{ value: "patient" }])).toEqual({ baseOffset: 1, count: 1, duplicates: 0 });
  expect(await stored()).toEqual(["doubtful", "patient"]);
});

test("an append whose outcome is unknown is found if it was stored, and refused if it comes late", async () => {
  const { cluster, brokers, stored } = await setUp();
  const [owner] = brokers;
  intercept("window.append", (deliver) => deliver().then(noAnswer));
  await expect(sendIds(owner, 1, ["stored"])).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
  expect(await sendIds(owner, 2, ["stored"])).toMatchObject({ count: 0, duplicates: 1 });

  const delay = async (id) => {
    let deliverLate: () => Promise<unknown>;
    intercept("window.append", (deliver) => {
      deliverLate = deliver;
      return noAnswer();
    });
    await expect(sendIds(owner, 1, [id])).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
    return () => expect(deliverLate()).rejects.toMatchObject({ code: "LEADER_NOT_READY" });
  };
  const ofEarlierWindow = await delay("late");
  expect(await sendIds(owner, 2, ["late"])).toMatchObject({ count: 1 });
  await ofEarlierWindow();

  const ofDeposedOwner = await delay("deposed");
  const heir = brokers[2];
  const { id: groupId } = partitionOf(owner, "t").replicaState;
  await owner.cluster.updateGroup(groupId, (state) => ({ ...state, handTo: heir.nodeId }));
  await expect.poll(async () => (await cluster.leaderOf("t")).broker.nodeId).toBe(heir.nodeId);
  expect(await sendIds(owner, 2, ["deposed"])).toMatchObject({ count: 1 });
  await ofDeposedOwner();
  expect(await stored()).toEqual(["deposed", "late", "stored"]);
});

test("a new owner loads a window of many pages", async () => {
  const { cluster, brokers } = await setUp();
  const ids = Array.from({ length: 12_000 }, (_, n) => `${n}`);
  for (let at = 0; at < ids.length; at += 3000) await sendIds(brokers[2], 1, ids.slice(at, at + 3000));
  await cluster.stop(brokers[0].nodeId, { handOver: true });
  expect(await sendIds(brokers[2], 2, [...ids, "new"])).toEqual({
    baseOffset: 0,
    count: 1,
    duplicates: 12_000,
  });
});
