/** Producers that commit transactions of one record, one after the other, each on a connection of its own. */
import { setTimeout as sleep } from "node:timers/promises";
import { APIS } from "../../../engine/protocols/kafka/wire/apis";
import { errorCode, throttleTimeMs } from "../../../engine/protocols/kafka/wire/common-fields";
import { int16, int64, struct } from "../../../engine/protocols/kafka/wire/schema";
import { ATTRIBUTE, BATCH, sealBatch, writeInt64 } from "../../../engine/records/batch-header";
import { clientCodec } from "../../../server/demo/kafka-client";
import type { Scope } from "../../harness/scope";
import { Meter } from "../../measure/meter";
import { randomValues } from "../payload";
import type { StoppableLoad } from "../senders";
import { KafkaAdmin } from "./admin";
import { isAccepted, PRODUCE, REQUEST_TIMEOUT_MS } from "./codecs";
import { KafkaConnection } from "./connection";
import { ACKS_ALL, batchOf } from "./produce";

const INIT_PRODUCER_ID = clientCodec(APIS.InitProducerId, 1);
const ADD_PARTITIONS = clientCodec(APIS.AddPartitionsToTxn, 2);
const END_TXN = clientCodec(APIS.EndTxn, 2);
const ADDING_PRODUCE = clientCodec(APIS.Produce, 12);
const END_TXN_WITH_NEW_EPOCH = clientCodec(
  {
    ...APIS.EndTxn,
    response: struct({ throttleTimeMs, errorCode, producerId: int64, producerEpoch: int16 }),
  },
  5,
);

/** The Java producer's default. */
const TRANSACTION_TIMEOUT_MS = 60_000;
/**
 * Kafka refuses a transaction while the last one's markers are on their way. The pause starts short, so that it
 * does not set the rate, and doubles, so that the retries do not become the load.
 */
const FIRST_PAUSE_MS = 5;
const MAX_PAUSE_MS = 100;

export interface TransactionLoad {
  readonly port: number;
  readonly topic: string;
  readonly partitions: number;
  readonly producers: number;
  readonly valueBytes: number;
  /**
   * Kafka's `transaction.version`. 1 is AddPartitionsToTxn, Produce and EndTxn. In 2, Produce adds its
   * partition, and EndTxn starts a new epoch.
   */
  readonly version: 1 | 2;
}

/** The error of an answer about one partition. */
const errorIn = (response: { topics: readonly { partitions: readonly { errorCode: number }[] }[] }): number =>
  response.topics[0]?.partitions[0]?.errorCode ?? -1;

async function insist(call: string, attempt: () => Promise<number>): Promise<void> {
  for (let pauseMs = FIRST_PAUSE_MS; !isAccepted(call, await attempt()); pauseMs *= 2) {
    await sleep(Math.min(pauseMs, MAX_PAUSE_MS));
  }
}

class Producer {
  readonly #connection: KafkaConnection;
  readonly #batch: Buffer;
  #producerId = -1;
  #producerEpoch = -1;
  #sequence = 0;

  constructor(
    scope: Scope,
    private readonly load: TransactionLoad,
    private readonly transactionalId: string,
    private readonly partition: number,
  ) {
    this.#connection = new KafkaConnection(scope, load.port);
    this.#batch = batchOf(randomValues({ records: 1, valueBytes: load.valueBytes }), Date.now());
    this.#batch.writeInt16BE(ATTRIBUTE.transactional, BATCH.attributes);
  }

  start(): Promise<void> {
    const request = { transactionalId: this.transactionalId, transactionTimeoutMs: TRANSACTION_TIMEOUT_MS };
    return insist("InitProducerId", async () =>
      this.#adopt(await this.#connection.call(INIT_PRODUCER_ID, request)),
    );
  }

  async commitOne(): Promise<void> {
    const { transactionalId, partition: index } = this;
    const { topic: name, version } = this.load;
    const [connection, producerId, producerEpoch] = [this.#connection, this.#producerId, this.#producerEpoch];
    const topics = [{ name, partitions: [{ index, records: this.#nextBatch() }] }];
    const write = { transactionalId, acks: ACKS_ALL, timeoutMs: REQUEST_TIMEOUT_MS, topics };
    const end = { transactionalId, producerId, producerEpoch, commits: true };
    if (version === 1) {
      const add = { transactionalId, producerId, producerEpoch, topics: [{ name, partitions: [index] }] };
      await insist("AddPartitionsToTxn", () => connection.call(ADD_PARTITIONS, add).then(errorIn));
      await insist("Produce", () => connection.call(PRODUCE, write).then(errorIn));
      await insist("EndTxn", async () => (await connection.call(END_TXN, end)).errorCode);
    } else {
      await insist("Produce", () => connection.call(ADDING_PRODUCE, write).then(errorIn));
      await insist("EndTxn", async () => this.#adopt(await connection.call(END_TXN_WITH_NEW_EPOCH, end)));
    }
  }

  /** Takes the identity that an answer gives, and returns its error code. */
  #adopt(response: { errorCode: number; producerId: number; producerEpoch: number }): number {
    this.#producerId = response.producerId;
    this.#producerEpoch = response.producerEpoch;
    this.#sequence = 0;
    return response.errorCode;
  }

  #nextBatch(): Buffer {
    const batch = this.#batch;
    const now = Date.now();
    writeInt64(batch, BATCH.baseTimestamp, now);
    writeInt64(batch, BATCH.maxTimestamp, now);
    writeInt64(batch, BATCH.producerId, this.#producerId);
    batch.writeInt16BE(this.#producerEpoch, BATCH.producerEpoch);
    batch.writeInt32BE(this.#sequence++, BATCH.baseSequence);
    return sealBatch(batch);
  }
}

/** The meter counts a transaction when its commit is acknowledged, with the time since its first request. */
export async function startTransactions(scope: Scope, load: TransactionLoad): Promise<StoppableLoad> {
  await new KafkaAdmin(scope, load.port).untilCoordinating("transaction");
  const producers = Array.from(
    { length: load.producers },
    (_, index) => new Producer(scope, load, `${load.topic}-${index}`, index % load.partitions),
  );
  await scope.race(Promise.all(producers.map((producer) => producer.start())));

  const meter = new Meter();
  let isStopped = false;
  async function run(producer: Producer): Promise<void> {
    while (!isStopped) {
      const startedAt = performance.now();
      await producer.commitOne();
      meter.count(1, load.valueBytes);
      meter.recordLatency(performance.now() - startedAt);
    }
  }
  const running = Promise.all(producers.map(run)).catch((error: unknown) => scope.fail(error));
  return {
    meter,
    async stop() {
      isStopped = true;
      await scope.race(running);
    },
  };
}
