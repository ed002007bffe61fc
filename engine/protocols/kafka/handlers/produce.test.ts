import { expect, test } from "vitest";
import { BATCH, maxTimestampOf, sealBatch, writeInt64 } from "../../../records/batch-header";
import { ERROR } from "../errors";
import { batchOf, startKafka, valuesIn, versionsOf } from "../testing/kafka-fixture";
import { encodeRequest } from "../testing/raw-client";

const unacknowledged = (name, records) =>
  encodeRequest("Produce", { acks: 0, topics: [{ name, partitions: [{ records }] }] });

test("versions from 3 on append, and the older ones that are advertised are refused", async () => {
  const { client } = await startKafka();
  for (const version of versionsOf("Produce")) {
    expect(await client.produce("t", batchOf(["a"]), { version })).toMatchObject(
      version < 3
        ? { errorCode: ERROR.UNSUPPORTED_VERSION, baseOffset: -1 }
        : { errorCode: 0, baseOffset: version - 3 },
    );
  }
});

test("pipelined requests are answered in order, though a later one finishes first", async () => {
  const { broker, client } = await startKafka({ storage: "segment" });
  await broker.topics.create({ name: "quick", storage: "memory" });
  const names = Array.from({ length: 300 }, (_, index) => ["t", "quick", "missing"][index % 3]);
  const answers = names.map((name) => client.produce(name, batchOf(["a"])));
  const fetched = client.fetch("t", 0);
  expect((await Promise.all(answers)).map((answer) => answer.baseOffset)).toEqual(
    names.map((name, index) => (name === "missing" ? -1 : Math.floor(index / 3))),
  );
  expect((await fetched).highWatermark).toBe(100);
});

test("each partition of a request has its own outcome", async () => {
  const { client } = await startKafka({ partitions: 4, settings: { maxMessageBytes: 2000 } });
  const batches = [
    batchOf(["ok"]),
    batchOf(["bad"]).fill(9, 65),
    batchOf(["x".repeat(3000)]),
    null,
    batchOf(["no"]),
  ];
  const partitions = batches.map((records, index) => ({ index, records }));
  const { topics } = await client.call("Produce", { acks: 1, topics: [{ name: "t", partitions }] });
  expect(topics[0].partitions.map(({ errorCode, baseOffset }) => [errorCode, baseOffset])).toEqual([
    [ERROR.NONE, 0],
    [ERROR.CORRUPT_MESSAGE, -1],
    [ERROR.MESSAGE_TOO_LARGE, -1],
    [ERROR.INVALID_RECORD, -1],
    [ERROR.UNKNOWN_TOPIC_OR_PARTITION, -1],
  ]);
  expect(topics[0].partitions[1].errorMessage).toMatch(/checksum/);
});

test("bad acks, and zstd before version 7, are refused", async () => {
  const { client } = await startKafka();
  expect((await client.produce("t", batchOf(["a"]), { acks: 2 })).errorCode).toBe(
    ERROR.INVALID_REQUIRED_ACKS,
  );
  const zstd = batchOf(["a"], { compression: "zstd" });
  expect((await client.produce("t", zstd, { version: 6 })).errorCode).toBe(
    ERROR.UNSUPPORTED_COMPRESSION_TYPE,
  );
  expect((await client.produce("t", zstd, { version: 7 })).baseOffset).toBe(0);
});

test("acks=0 gets no answer, and a failure closes the connection", async () => {
  const { client, logger } = await startKafka();
  client.socket.write(unacknowledged("t", batchOf(["a"])));
  expect(await valuesIn(await client.fetch("t", 0))).toEqual(["a"]);
  client.socket.write(unacknowledged("missing", batchOf(["a"])));
  await client.closed;
  expect(logger.warn.mock.calls[0][0].reason).toMatch(/no such topic/);
});

test("everything sent with acks=0 is stored, though the producer hangs up at once", async () => {
  const { client, dial } = await startKafka();
  const request = unacknowledged("t", batchOf(["x".repeat(100_000)]));
  client.socket.end(Buffer.concat(Array(200).fill(request)));
  await client.closed;
  expect((await dial().fetch("t", 200)).highWatermark).toBe(200);
});

test.each(["none", "gzip"])(
  "a compacted topic refuses a %s batch with no key, and keeps the order",
  async (compression) => {
    const { client } = await startKafka({ settings: { cleanupPolicy: "compact" } });
    const large = "x".repeat(300_000);
    const answers = await Promise.all([
      client.produce("t", batchOf([large], { compression, key: Buffer.from("k1") })),
      client.produce("t", batchOf(["b"], { compression })),
      client.produce("t", batchOf(["c"], { key: Buffer.from("k2") })),
    ]);
    expect(answers.map((answer) => answer.errorCode)).toEqual([0, ERROR.INVALID_RECORD, 0]);
    expect(await valuesIn(await client.fetch("t", 0))).toEqual([large, "c"]);
  },
);

test("an idempotent producer's repeat gets its first offset; a gap and an old epoch are refused", async () => {
  const { client } = await startKafka();
  const { producerId } = await client.call("InitProducerId");
  const send = (producerEpoch, baseSequence) =>
    client.produce("t", batchOf(["a", "b"], { producerId, producerEpoch, baseSequence }));
  const answers = await Promise.all([send(0, 0), send(0, 2), send(0, 0), send(0, 9), send(1, 0), send(0, 4)]);
  expect(answers.map(({ errorCode, baseOffset }) => [errorCode, baseOffset])).toEqual([
    [0, 0],
    [0, 2],
    [0, 0],
    [ERROR.OUT_OF_ORDER_SEQUENCE_NUMBER, -1],
    [0, 4],
    [ERROR.INVALID_PRODUCER_EPOCH, -1],
  ]);
});

test("a compressed batch gets the max timestamp that it left out, and is refused for an impossible one", async () => {
  const { client } = await startKafka();
  const unset = batchOf(["a", "b"], { compression: "lz4", timestamps: [10, 20] });
  writeInt64(unset, BATCH.maxTimestamp, -1);
  await client.produce("t", sealBatch(unset));
  expect(maxTimestampOf((await client.fetch("t", 0)).records)).toBe(20);
  const impossible = batchOf(["a"], { compression: "lz4", timestamps: [9e15] });
  expect((await client.produce("t", impossible)).errorCode).toBe(ERROR.INVALID_RECORD);
});

test("a request too long to append at once keeps its order, and its place before the next", async () => {
  const { client } = await startKafka();
  const values = Array.from({ length: 5000 }, (_, index) => `${index}`);
  const partitions = values.map((value) => ({ records: batchOf([value]) }));
  const [long] = await Promise.all([
    client.call("Produce", { acks: 1, topics: [{ name: "t", partitions }] }),
    client.produce("t", batchOf(["last"])),
  ]);
  expect(long.topics[0].partitions.map(({ baseOffset }) => `${baseOffset}`)).toEqual(values);
  expect(await valuesIn(await client.fetch("t", 0))).toEqual([...values, "last"]);
});
