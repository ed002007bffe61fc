import { expect, onTestFinished, test, vi } from "vitest";
import { lowerLimit } from "../../testing/limits";
import { ERROR } from "./errors";
import { MAX_BYTES_BEFORE_LOGIN } from "./session";
import { batchOf, startKafka } from "./testing/kafka-fixture";

async function startLocked() {
  const kafka = await startKafka();
  kafka.broker.access.options = { anonymous: [], exposed: ["kafka"] };
  return kafka;
}

test("before a login, a long request is refused on its size alone", async () => {
  const { dial, logger } = await startLocked();
  const client = dial();
  const size = Buffer.alloc(4);
  size.writeInt32BE(MAX_BYTES_BEFORE_LOGIN + 1);
  client.socket.write(size);
  await client.closed;
  expect(logger.warn.mock.calls[0][0].reason).toMatch(/must log in/);
});

test("before a login, short requests count together", async () => {
  const client = (await startLocked()).dial();
  const ask = () =>
    client.call("ApiVersions", { clientSoftwareName: "a".repeat(10_000), clientSoftwareVersion: "1" });
  for (let count = 0; count < 6; count++) await ask();
  await expect(ask()).rejects.toThrow("closed");
});

test("a client that does not log in loses its connection after 10 s", async () => {
  const { dial } = await startLocked();
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  const client = dial();
  await client.call("ApiVersions", {}, 0);
  for (const [ring, delayMs] of [...timers.mock.calls]) if (delayMs === 10_000) ring();
  await client.closed;
  expect(client.socket.destroyed).toBe(true);
});

test("where no login is needed, a first request may be long", async () => {
  const { dial } = await startKafka();
  expect((await dial().produce("t", batchOf(["a".repeat(500_000)]))).errorCode).toBe(0);
});

test("topics and partitions past the limit are a policy violation, however they are made", async () => {
  const { client, broker } = await startKafka();
  const create = async (name, partitions) => {
    const topics = [{ name, numPartitions: partitions, partitionCount: partitions, replicationFactor: -1 }];
    return (await client.call("CreateTopics", { topics })).topics[0];
  };
  lowerLimit("topics", 1);
  expect(await create("u", 1)).toMatchObject({
    errorCode: ERROR.POLICY_VIOLATION,
    errorMessage: "The limit of 1 topics has been reached",
  });
  const { topics } = await client.call("Metadata", { topics: [{ name: "u" }], allowAutoTopicCreation: true });
  expect(topics[0].errorCode).toBe(ERROR.POLICY_VIOLATION);
  expect((await client.produce("t", batchOf(["a"]))).errorCode).toBe(0);

  lowerLimit("partitions", 100);
  await expect(broker.topics.change(broker.topics.find("t"), { partitions: 101 })).rejects.toMatchObject({
    code: "LIMIT_REACHED",
  });
});

test("at their limits, known groups and transactional ids go on, and new ones are refused", async () => {
  const { client } = await startKafka();
  const commit = async (groupId) => {
    const topics = [{ name: "t", partitions: [{ index: 0, offset: 0 }] }];
    return (await client.call("OffsetCommit", { groupId, generation: -1, topics }, 8)).topics[0].partitions[0]
      .errorCode;
  };
  const init = async (transactionalId) =>
    (await client.call("InitProducerId", { transactionalId, transactionTimeoutMs: 1000 }, 1)).errorCode;
  expect([await commit("old"), await init("old")]).toEqual([0, 0]);
  lowerLimit("consumer groups", 0);
  lowerLimit("transactional ids", 0);
  expect([await commit("old"), await init("old")]).toEqual([0, 0]);
  expect([await commit("new"), await init("new")]).toEqual([ERROR.POLICY_VIOLATION, ERROR.POLICY_VIOLATION]);
});
