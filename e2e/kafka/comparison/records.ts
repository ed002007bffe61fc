import { batchOf } from "../../../engine/protocols/kafka/testing/kafka-fixture";
import { BATCH, sealBatch, writeInt64 } from "../../../engine/records/batch-header";
import { firstPartition, inPartition, makeTopic } from "./steps";

const timeoutMs = 30_000;
const HOUR_AGO = Date.now() - 3_600_000;
const key = Buffer.from("key");

const batch = (values, options = {}) =>
  batchOf(values, { timestamps: values.map((_, at) => HOUR_AGO + at), ...options });

function edited(bytes, edit) {
  edit(bytes);
  return sealBatch(bytes);
}

export function sequenced(bytes, { producerId, producerEpoch }, sequence) {
  return edited(bytes, () => {
    writeInt64(bytes, BATCH.producerId, producerId);
    bytes.writeInt16BE(producerEpoch, BATCH.producerEpoch);
    bytes.writeInt32BE(sequence, BATCH.baseSequence);
  });
}

export async function produceScript(broker) {
  const { ask, until } = broker;
  const produce = (label, records, { name = "written", index = 0, acks = -1, version } = {}) =>
    ask(label, "Produce", { acks, timeoutMs, ...inPartition(name, { index, records }) }, version);
  await makeTopic(broker, "written", 1, { "max.message.bytes": "2000" });
  await makeTopic(broker, "keyed", 1, { "cleanup.policy": "compact" });
  await makeTopic(broker, "stamped", 1, { "message.timestamp.type": "LogAppendTime" });

  await produce("produce", batch(["a", "b"]));
  await produce("produce 3", batch(["c"], { compression: "gzip" }), { version: 3, acks: 1 });
  await produce("produce with the broker's time", batch(["a"]), { name: "stamped" });
  await produce("produce to a missing topic", batch(["a"]), { name: "missing" });
  await produce("produce to a missing partition", batch(["a"]), { index: 7 });
  await produce("produce with bad acks", batch(["a"]), { acks: 2 });
  await produce("produce too much", batch(["x".repeat(3000)]));
  await produce("produce two batches", Buffer.concat([batch(["a"]), batch(["b"])]));
  await produce("produce no bytes", Buffer.alloc(0));
  await produce("produce with a bad checksum", batch(["a"]).fill(7, BATCH.crc, BATCH.crc + 4));
  await produce(
    "produce at an offset",
    edited(batch(["a"]), (bytes) => writeInt64(bytes, 0, 5)),
  );
  await produce(
    "produce with a wrong count",
    edited(batch(["a"]), (bytes) => bytes.writeInt32BE(2, BATCH.recordCount)),
  );
  await produce(
    "produce a control batch",
    edited(batch(["a"]), (bytes) => bytes.writeInt16BE(0x20, BATCH.attributes)),
  );
  await produce("produce zstd too early", batch(["a"], { compression: "zstd" }), { version: 6 });
  await produce("produce without a key", batch(["a"]), { name: "keyed" });
  await produce("produce with a key", batch(["a"], { key }), { name: "keyed" });
  await produce("produce from the future", batch(["a"], { key, timestamps: [Date.now() + 86_400_000] }), {
    name: "keyed",
  });

  const producer = await until("InitProducerId", {}, ({ errorCode }) => errorCode === 0);
  const send = (label, sequence, producerEpoch = 0) =>
    produce(label, sequenced(batch(["a"]), { ...producer, producerEpoch }, sequence));
  await send("produce in sequence", 0);
  await send("produce again", 0);
  await send("produce out of sequence", 5);
  await send("produce in a new epoch from the middle", 1, 1);
  await send("produce in a new epoch", 0, 1);
  await send("produce in an old epoch", 1, 0);
}

export async function fetchScript(broker) {
  const { ask, call, note } = broker;
  await makeTopic(broker, "read", 2);
  const append = (index, values) =>
    call("Produce", { acks: -1, timeoutMs, ...inPartition("read", { index, records: batch(values) }) });
  for (const values of [["a", "b"], ["c"], ["d", "e", "f"]]) await append(0, values);
  const { leaderEpoch } = firstPartition(await call("Metadata", { topics: [{ name: "read" }] }));

  const fetch = (label, partition, { name = "read", version, ...more } = {}) =>
    ask(label, "Fetch", { ...inPartition(name, { maxBytes: 2 ** 20, ...partition }), ...more }, version);
  await fetch("fetch", {});
  await fetch("fetch 4", { fetchOffset: 1 }, { version: 4 });
  await fetch("fetch committed", { fetchOffset: 3 }, { isolationLevel: 1 });
  await fetch("fetch a byte", { maxBytes: 1 });
  await fetch("fetch at the end", { fetchOffset: 6 }, { minBytes: 1, maxWaitMs: 20 });
  await fetch("fetch past the end", { fetchOffset: 7 });
  await fetch("fetch before the start", { fetchOffset: -1 });
  await fetch("fetch a missing topic", {}, { name: "missing" });
  await fetch("fetch a missing partition", { index: 7 });
  await fetch("fetch in a later epoch", { currentLeaderEpoch: leaderEpoch + 1 });
  await fetch("fetch after this epoch", { fetchOffset: 3, lastFetchedEpoch: leaderEpoch });
  await fetch("fetch after an unknown epoch", { fetchOffset: 3, lastFetchedEpoch: leaderEpoch + 1 });
  const diverged = firstPartition(
    await call("Fetch", inPartition("read", { fetchOffset: 9, lastFetchedEpoch: leaderEpoch })),
  );
  note("fetch after a divergence", [
    diverged.errorCode,
    diverged.divergingEpoch?.endOffset,
    diverged.divergingEpoch?.epoch - leaderEpoch,
  ]);

  const both = [{ index: 0, fetchOffset: 6 }, { index: 1 }].map((partition) => ({
    maxBytes: 2 ** 20,
    ...partition,
  }));
  const { sessionId } = await ask("open a session", "Fetch", {
    sessionEpoch: 0,
    topics: [{ name: "read", partitions: both }],
  });
  const inSession = (label, sessionEpoch, more) => ask(label, "Fetch", { sessionId, sessionEpoch, ...more });
  await inSession("an idle session", 1);
  await append(1, ["a"]);
  await inSession("a session with news", 2);
  await inSession("a session that did not move on", 3);
  await inSession(
    "a session that moved on",
    4,
    inPartition("read", { index: 1, fetchOffset: 1, maxBytes: 2 ** 20 }),
  );
  await inSession("a session in the wrong epoch", 9);
  await append(1, ["b"]);
  await inSession("a session that forgets", 5, { forgottenTopics: [{ name: "read", partitions: [1] }] });
  await inSession("a session with a missing topic", 6, inPartition("missing"));
  await inSession("close a session", -1);
  await inSession("a closed session", 7);

  const lookUp = (label, partition, name = "read") => ask(label, "ListOffsets", inPartition(name, partition));
  for (const [label, timestamp] of Object.entries({
    latest: -1,
    earliest: -2,
    newest: -3,
    second: HOUR_AGO + 1,
    future: 2 ** 50,
  })) {
    await lookUp(`offset of the ${label}`, { timestamp });
  }
  await lookUp("offset of a time with no meaning", { timestamp: -9 });
  await lookUp("offset in a missing topic", { timestamp: -1 }, "missing");
  await lookUp("offset in a later epoch", { timestamp: -1, currentLeaderEpoch: leaderEpoch + 1 });

  async function endOf(label, partition, name = "read") {
    const answer = firstPartition(await call("OffsetForLeaderEpoch", inPartition(name, partition)));
    note(label, { ...answer, epoch: answer.epoch < 0 ? "none" : answer.epoch - leaderEpoch });
  }
  await endOf("end of this epoch", { epoch: leaderEpoch });
  await endOf("end of a later epoch", { epoch: leaderEpoch + 1 });
  await endOf("end of no epoch", { epoch: -1 });
  await endOf("end of an epoch of a missing topic", { epoch: 0 }, "missing");

  const trim = (label, partition, name = "read") =>
    ask(label, "DeleteRecords", { ...inPartition(name, partition), timeoutMs });
  await trim("delete records", { offset: 4 });
  await trim("delete them again", { offset: 1 });
  await trim("delete past the end", { offset: 7 });
  await trim("delete before a negative offset", { offset: -2 });
  await trim("delete from a missing topic", { offset: 0 }, "missing");
  await makeTopic(broker, "table", 1, { "cleanup.policy": "compact" });
  await trim("delete from a compacted topic", { offset: 0 }, "table");
  await fetch("fetch what was deleted", { fetchOffset: 3 });
  await fetch("fetch from inside a batch", { fetchOffset: 4 });
  await lookUp("offset of the earliest that is left", { timestamp: -2 });
  await trim("delete all records", { offset: -1 });
  await lookUp("offset of the earliest of none", { timestamp: -2 });
}
