import { batchOf } from "../../../engine/protocols/kafka/testing/kafka-fixture";
import { BATCH } from "../../../engine/records/batch-header";
import { whenCoordinated } from "./groups";
import { sequenced } from "./records";
import { firstPartition, inPartition, makeTopic } from "./steps";

const TOPIC = "transacted";
const TRANSACTIONAL = 0x10;
/** The coordinator is loading, or the transaction before is still ending. */
const NOT_YET = [14, 15, 16, 51];

function batchFrom(producer, sequence) {
  const batch = batchOf(["a"], { timestamps: [Date.now()] });
  batch.writeInt16BE(TRANSACTIONAL, BATCH.attributes);
  return sequenced(batch, producer, sequence);
}

export async function transactionsScript(broker) {
  const { ask, note, until } = broker;
  const [transactionalId, groupId] = ["payer", "payees"];
  await makeTopic(broker, TOPIC, 2);
  await whenCoordinated(broker, groupId);
  await until(
    "FindCoordinator",
    { keyType: 1, keys: [transactionalId] },
    ({ coordinators }) => coordinators[0].errorCode === 0,
  );
  async function settled(label, name, body) {
    const answer = await until(
      name,
      body,
      (each) => !NOT_YET.includes(each.errorCode ?? firstPartition(each).errorCode),
    );
    note(label, answer);
    return answer;
  }
  const init = (label, more) =>
    settled(label, "InitProducerId", { transactionalId, transactionTimeoutMs: 600_000, ...more });
  await init("init no id", { transactionalId: "" });
  await init("init with no timeout", { transactionTimeoutMs: 0 });
  await init("init with a long timeout", { transactionTimeoutMs: 2 ** 30 });
  const { producerId, producerEpoch } = await init("init");
  const producer = { transactionalId, producerId, producerEpoch };

  const add = (label, more, partitions = [0]) =>
    settled(label, "AddPartitionsToTxn", { ...producer, topics: [{ name: TOPIC, partitions }], ...more });
  const end = (label, commits, more) => settled(label, "EndTxn", { ...producer, commits, ...more });
  const produce = (label, sequence, index = 0) =>
    ask(label, "Produce", {
      transactionalId,
      acks: -1,
      timeoutMs: 30_000,
      ...inPartition(TOPIC, { index, records: batchFrom(producer, sequence) }),
    });
  const reading = (isolationLevel) => ({
    isolationLevel,
    ...inPartition(TOPIC, { maxBytes: 2 ** 20, timestamp: -1 }),
  });
  const readOnceStable = async (label, offset) =>
    note(
      label,
      await until("Fetch", reading(1), (answer) => firstPartition(answer).lastStableOffset === offset),
    );

  await end("end before the start", true);
  await add("add as another producer", { producerId: producerId + 1000 });
  await add("add in another epoch", { producerEpoch: 9 });
  await add("add a missing partition", {}, [0, 7]);
  await add("add");
  await produce("produce", 0);
  await produce("produce to a partition that was not added", 0, 1);
  await ask("fetch committed while open", "Fetch", reading(1));
  await ask("fetch uncommitted while open", "Fetch", reading(0));
  await ask("stable offset while open", "ListOffsets", reading(1));
  const { transactions } = await broker.call("DescribeTransactions", { transactionalIds: [transactionalId] });
  note("describe", { ...transactions[0], startedAt: transactions[0].startedAt > 0 });
  note(
    "list",
    await until("ListTransactions", { states: ["Ongoing", "Asleep"] }, ({ errorCode }) => errorCode === 0),
  );
  const [written] = firstPartition(
    await broker.call("DescribeProducers", { topics: [{ name: TOPIC, partitions: [0] }] }),
  ).producers;
  note("describe producers", { ...written, seenAt: written.seenAt > 0 });

  const commit = (label) =>
    settled(label, "TxnOffsetCommit", { ...producer, groupId, ...inPartition(TOPIC, { offset: 5 }) });
  const offsets = { groups: [{ groupId, topics: [{ name: TOPIC, partitions: [0] }] }] };
  await commit("commit offsets that were not added");
  await settled("add offsets", "AddOffsetsToTxn", { ...producer, groupId });
  await commit("commit offsets");
  await ask("fetch pending offsets", "OffsetFetch", offsets);
  await ask("fetch stable offsets", "OffsetFetch", { ...offsets, requireStable: true });
  await end("commit", true);
  await readOnceStable("fetch after the commit", 2);
  note(
    "offsets after the commit",
    await until("OffsetFetch", offsets, ({ groups }) => firstPartition(groups[0]).offset === 5),
  );
  await end("commit again", true);
  await end("abort after the commit", false);
  await produce("produce after the commit", 1);

  await add("add again");
  await produce("produce again", 1);
  await end("abort", false);
  await readOnceStable("fetch after the abort", 4);

  await add("add a third time");
  await produce("produce a third time", 2);
  await init("init a successor");
  await readOnceStable("fetch after the fencing", 6);
  await produce("produce when fenced", 3);
  await add("add when fenced");
  await end("commit when fenced", true);
  await init("init when fenced", { producerId, producerEpoch });
}
