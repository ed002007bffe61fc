import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import type { Cluster } from "../../cluster/types";
import { BrokerError } from "../../common/errors";
import type { TestBroker } from "../../testing/broker";
import { openTestCluster } from "../../testing/cluster";
import { startEtcd, type TestEtcd } from "../../testing/etcd";
import { change, openTable, TABLE_NAME, type TestTable } from "./testing/tables";

const WAIT = { timeout: 30_000, interval: 20 };
let etcd: TestEtcd;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

type Fault = (method: string, deliver: () => Promise<unknown>) => Promise<unknown>;
const unreachable: Fault = () => Promise.reject(new BrokerError("NODE_UNREACHABLE", "cut off"));

async function openTables(size = 3) {
  const nodes = new Map<number, TestTable & { fault?: Fault | undefined; calls: string[] }>();
  const onStart = (broker: TestBroker) => {
    const calls: string[] = [];
    const through: Fault = (method, deliver) => {
      calls.push(method);
      return nodes.get(broker.nodeId)?.fault?.(method, deliver) ?? deliver();
    };
    const call = (...request: Parameters<Cluster["call"]>) =>
      through(request[1], () => broker.cluster.call(...request));
    const confirmLeader = (id: number) => through("confirmLeader", () => broker.cluster.confirmLeader(id));
    nodes.set(broker.nodeId, { ...openTable(broker, { call, confirmLeader } as Partial<Cluster>), calls });
  };
  const cluster = await openTestCluster({ etcd, size, onStart });
  const on = (nodeId: number) => nodes.get(nodeId) as NonNullable<ReturnType<typeof nodes.get>>;
  const running = () => cluster.brokers.map(({ nodeId }) => on(nodeId));
  const allCurrent = () =>
    vi.waitFor(() => Promise.all(running().map(({ table }) => table.whenCurrent())), WAIT);
  const roles = async () => {
    const leader = (await cluster.leaderOf(TABLE_NAME, 0, "internal")).broker.nodeId;
    const others = cluster.brokers.map(({ nodeId }) => nodeId).filter((nodeId) => nodeId !== leader);
    return [leader, ...others] as [number, number, number];
  };
  await allCurrent();
  return { cluster, on, running, allCurrent, roles };
}

describe("a shared table in a cluster", { timeout: 90_000 }, () => {
  test("works on the first node alone, and reaches one that joins", async () => {
    const { cluster, on, allCurrent } = await openTables(1);
    expect(cluster.node(1).topics.find(TABLE_NAME, "internal")).toBeUndefined();
    await on(1).table.write([change("a", "1"), change("b", "1")]);
    await on(1).table.write([change("a", null)]);
    await Promise.all(
      Array.from({ length: 5_000 }, (_, at) => on(1).table.write([change(`k${at}`, "v".repeat(200))])),
    );
    await cluster.add();
    await on(1).table.write([change("k7", null)]);
    await allCurrent();
    expect(on(2).applied[0]).toBe("b=1");
    expect(on(2).seen.size).toBe(5_000);
    expect(on(2).seen).toEqual(on(1).seen);
  });

  test("a leader that cannot prove that it leads renews no lease, its own neither, and waits between tries", async () => {
    const { on, running, roles, allCurrent } = await openTables(2);
    await on(1).table.write([change("a", "1")]);
    const [leader] = await roles();
    on(leader).fault = unreachable;
    await vi.waitFor(() => expect(running().filter(({ table }) => table.isCurrent)).toEqual([]), WAIT);
    expect(on(leader).calls.length).toBeLessThan(500);
    on(leader).fault = undefined;
    await allCurrent();
  });

  test("lets one of several nodes win, and shows a write on every current node when it resolves", async () => {
    const { running } = await openTables(4);
    for (let round = 0; round < 10; round++) {
      const key = `lock${round}`;
      const outcomes = await Promise.all(
        running().map(async ({ table }, at) => {
          const isMade = await table.write([change(key, `${at}`)], [change(key, null)]);
          expect(table.get(key)).toBeDefined();
          expect(running().filter((each) => each.table.isCurrent && !each.seen.has(key))).toEqual([]);
          return isMade;
        }),
      );
      expect(outcomes.filter(Boolean)).toHaveLength(1);
      expect(running()[0]?.seen.get(key)).toBe(`${outcomes.indexOf(true)}`);
    }
  });

  test("a node that is cut off stops counting itself current before a write resolves, even the first", async () => {
    const { on, roles, allCurrent } = await openTables();
    on(3).fault = unreachable;
    await on(1).table.write([change("a", "1"), change("b", "1")]);
    expect(!on(3).table.isCurrent || on(3).seen.has("a")).toBe(true);
    on(3).fault = undefined;
    await allCurrent();

    const [, writer, cutOff] = await roles();
    on(cutOff).fault = (method, deliver) => deliver().then(() => unreachable(method, deliver));
    // The poll that was under way may still bring this one.
    await on(writer).table.write([change("c", "1")]);
    await on(writer).table.write([change("a", null)]);
    expect(on(cutOff).table.isCurrent).toBe(false);
    expect(on(cutOff).seen.has("a")).toBe(true);
    on(cutOff).fault = undefined;
    await allCurrent();
    expect(on(cutOff).applied).toEqual(["a=1", "b=1", "c=1", "a=null"]);
  });

  test("a write whose answer was lost gets the same one from the next leader, and no node loads again", async () => {
    const { cluster, on, running, roles, allCurrent } = await openTables();
    await on(1).table.write([change("a", "1")]);
    await cluster.whenWhole();
    const [leader, writer] = await roles();
    for (const each of running()) each.calls.length = 0;
    on(writer).fault = async (method, deliver) => {
      const answer = await deliver();
      if (!method.endsWith(".write")) return answer;
      on(writer).fault = undefined;
      await on(leader).table.write([change("lock", null)], [change("lock", "mine")]);
      await cluster.stop(leader);
      throw new BrokerError("OUTCOME_UNKNOWN", "lost");
    };
    const outcomes = await Promise.all([
      on(writer).table.write([change("lock", "mine")], [change("lock", null)]),
      on(writer).table.write([change("a", "2")], [change("lock", null)]),
    ]);
    expect(outcomes).toEqual([true, false]);
    await allCurrent();
    for (const { applied, calls } of running()) {
      expect(applied).toEqual(["a=1", "lock=mine", "lock=null"]);
      expect(calls).not.toContain(`${TABLE_NAME}.read`);
    }

    await cluster.restart(leader);
    await allCurrent();
    expect(on(leader).applied).toEqual(["a=1"]);
  });
});
