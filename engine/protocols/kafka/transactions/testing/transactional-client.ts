import {
  baseOffsetOf,
  batchesIn,
  endOffsetOf,
  isMarker,
  isTransactional,
  producerIdOf,
} from "../../../../records/batch-header";
import { readMarker } from "../../../../records/marker";
import { messagesIn } from "../../../../testing/messages";
import { transactionalBatch } from "../../../../topics/transactions/testing/batches";

const firstCode = ({ topics }) => topics[0].partitions[0].errorCode;

/** A transactional producer that tries nothing twice. Each step returns its error code. Topics have one partition. */
export class RawProducer {
  identity = { producerId: -1, producerEpoch: -1 };
  private readonly sequences = new Map();

  constructor(
    public client,
    readonly transactionalId = "id",
  ) {}

  call(name, fields = {}, version = undefined, client = this.client) {
    return client.call(name, { transactionalId: this.transactionalId, ...this.identity, ...fields }, version);
  }

  async init(transactionTimeoutMs = 600_000) {
    const { errorCode, producerId, producerEpoch } = await this.call("InitProducerId", {
      transactionTimeoutMs,
    });
    if (errorCode !== 0) return errorCode;
    this.identity = { producerId, producerEpoch };
    this.sequences.clear();
    return 0;
  }

  async add(...names) {
    return firstCode(
      await this.call("AddPartitionsToTxn", { topics: names.map((name) => ({ name, partitions: [0] })) }),
    );
  }

  /** Returns the partition's whole answer. */
  async produce(name, messages, client = this.client, baseSequence = this.sequences.get(name) ?? 0) {
    const records = transactionalBatch(messages, { ...this.identity, baseSequence });
    const { topics } = await this.call(
      "Produce",
      { acks: -1, topics: [{ name, partitions: [{ records }] }] },
      undefined,
      client,
    );
    const [answer] = topics[0].partitions;
    if (answer.errorCode === 0) this.sequences.set(name, baseSequence + messages.length);
    return answer;
  }

  async send(name, ...messages) {
    return (await this.add(name)) || (await this.produce(name, messages)).errorCode;
  }

  async commitOffset(offset, fields = {}, client = this.client) {
    const topics = [{ name: "t", partitions: [{ offset }] }];
    return firstCode(
      await this.call("TxnOffsetCommit", { groupId: "g", topics, ...fields }, undefined, client),
    );
  }

  async sendOffset(offset, fields = {}, client = this.client) {
    return (
      (await this.call("AddOffsetsToTxn", { groupId: "g" })).errorCode ||
      this.commitOffset(offset, fields, client)
    );
  }

  async end(commits) {
    return (await this.call("EndTxn", { commits })).errorCode;
  }

  /** Adding nothing is answered once the last transaction has its markers. */
  async settle() {
    await this.call("AddPartitionsToTxn", { topics: [] });
  }

  async finish(commits) {
    const errorCode = await this.end(commits);
    await this.settle();
    return errorCode;
  }
}

/** Reads up to the last stable offset, and drops what a `read_committed` consumer drops. */
export async function fetchCommitted(client, name, from = 0, request = {}) {
  const messages = [];
  for (let offset = from; ; ) {
    const answer = await client.fetch(name, offset, { isolationLevel: 1, ...request });
    if (answer.errorCode !== 0) throw new Error(`Fetch failed with ${answer.errorCode}`);
    if (answer.records.length === 0) return messages.filter((message) => message.offset >= from);
    const waiting = [...answer.abortedTransactions];
    const dropping = new Set();
    for (const batch of batchesIn(answer.records)) {
      if (baseOffsetOf(batch) >= answer.lastStableOffset) throw new Error("A batch is not stable");
      offset = endOffsetOf(batch);
      while (waiting[0]?.firstOffset < offset) dropping.add(waiting.shift().producerId);
      if (isMarker(batch)) {
        if (!readMarker(batch).commits) dropping.delete(producerIdOf(batch));
      } else if (!isTransactional(batch) || !dropping.has(producerIdOf(batch))) {
        messages.push(...(await messagesIn(batch)));
      }
    }
  }
}

export const committedValues = async (...args) => (await fetchCommitted(...args)).map(({ value }) => value);

/** The group "g"'s offset in "t", or its error code made negative. */
export async function offsetOf(client, requireStable = true) {
  const { topics, errorCode } = await client.call(
    "OffsetFetch",
    { groupId: "g", topics: [{ name: "t", partitions: [0] }], requireStable },
    7,
  );
  return -(errorCode || topics[0].partitions[0].errorCode) || topics[0].partitions[0].offset;
}
