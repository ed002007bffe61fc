/** Producers and readers, which use whichever node believes that it leads. */
import type { BrokerError, ErrorCode } from "../../../common/errors";
import {
  baseOffsetOf,
  batchesIn,
  endOffsetOf,
  maxTimestampOf,
  recordCountOf,
} from "../../../records/batch-header";
import { type BatchOptions, buildBatch } from "../../../records/build-batch";
import type { NewRecord } from "../../../records/record";
import type { LocalPartition } from "../../../topics/local-partition";
import type { AppendListener } from "../../../topics/types";
import { batchAt, imagesOf } from "../checks/holdings";
import type { Oracle } from "../checks/oracle";
import { Violation } from "../checks/violation";
import type { SimProcess } from "../world/sim-process";
import type { World } from "../world/world";

/** These promise that nothing was stored. */
const REFUSALS: readonly ErrorCode[] = ["LEADER_NOT_READY", "NOT_ENOUGH_REPLICAS", "SHUTTING_DOWN"];

/** Has one batch under way, and sends it again until it is acknowledged. */
interface IdempotentProducer {
  readonly producerId: number;
  readonly baseSequence: number;
  readonly value: number;
}

export class Clients {
  acknowledged = 0;
  private lastValue = 0;
  /** By partition id. */
  private readonly producers = new Map<number, IdempotentProducer>();

  constructor(
    private readonly world: World,
    private readonly oracle: Oracle,
  ) {}

  newValue(): number {
    return ++this.lastValue;
  }

  produce(process: SimProcess, partition: LocalPartition): Promise<BrokerError | undefined> {
    const records = recordsOf(this.newValue(), 1 + this.world.scheduler.random.below(3));
    return this.append(process, partition, records);
  }

  async produceIdempotently(process: SimProcess, partition: LocalPartition): Promise<void> {
    const { id } = partition;
    const fresh = (): IdempotentProducer => ({
      producerId: this.newValue(),
      baseSequence: 0,
      value: this.newValue(),
    });
    const producer = this.producers.get(id) ?? fresh();
    this.producers.set(id, producer);
    const options = { ...producer, producerEpoch: 0 };
    const error = await this.append(process, partition, recordsOf(producer.value, 1), options);
    if (this.producers.get(id) !== producer) return;
    if (!error) {
      this.producers.set(id, {
        ...producer,
        baseSequence: producer.baseSequence + 1,
        value: this.newValue(),
      });
    } else if (error.code === "OUT_OF_ORDER_SEQUENCE") this.producers.set(id, fresh());
  }

  /** Resolves with the error, if it fails. */
  append(
    process: SimProcess,
    partition: LocalPartition,
    records: readonly NewRecord[],
    options?: BatchOptions,
  ): Promise<BrokerError | undefined> {
    const value = (records[0] as NewRecord).timestamp;
    return new Promise((resolve) => {
      const listener = this.listenerFor(process, partition, value, options, resolve);
      partition.append(buildBatch(records, options), "kafka", listener, 0);
    });
  }

  /** One batch for several partitions, some of which the process may not lead. */
  fanOut(process: SimProcess, partitions: readonly LocalPartition[]): void {
    const value = this.newValue();
    const listeners = partitions.map((each) => this.listenerFor(process, each, value, undefined, () => {}));
    const batch = buildBatch(recordsOf(value, 1 + this.world.scheduler.random.below(3)));
    process.host.appender.appendToMany(partitions, batch, "amqp", {
      onAppended: (token, offset) => listeners[token]?.onAppended(token, offset),
      onAppendFailed: (token, error) => listeners[token]?.onAppendFailed(token, error),
    });
  }

  private listenerFor(
    process: SimProcess,
    partition: LocalPartition,
    value: number,
    options: BatchOptions | undefined,
    resolve: (error: BrokerError | undefined) => void,
  ): AppendListener {
    const { oracle, world } = this;
    const waiter = { label: `the append of batch ${value} to partition ${partition.id}` };
    process.waiters.add(waiter);
    const answer = (outcome: string, check: () => void, error?: BrokerError): void =>
      world.scheduler.guard(() => {
        world.scheduler.trace(() => `n${process.nodeId} answers ${waiter.label}: ${outcome}`);
        if (!process.waiters.delete(waiter)) throw new Violation(`Two answers came to ${waiter.label}`);
        check();
        resolve(error);
      });
    const onAppended = (_: number, offset: number): void =>
      answer(`offset ${offset}`, () => {
        this.acknowledged++;
        const batch = batchAt(imagesOf(partition), offset);
        // It may have been evicted by now. A repeat may be answered long after its original.
        if (!batch && (options || oracle.ledgerOf(partition)?.isReleased({ value, baseOffset: offset })))
          return;
        if (batch?.value !== value) oracle.ledgerOf(partition)?.fail(`batch ${value} is not at ${offset}`);
        else oracle.onCommitted(partition, batch);
        oracle.checkWatermark(partition);
      });
    const onAppendFailed = (_: number, error: BrokerError): void => {
      const isRefusal = REFUSALS.includes(error.code) && !options;
      answer(error.code, () => isRefusal && oracle.ledgerOf(partition)?.noteRefused(value), error);
    };
    return { onAppended, onAppendFailed };
  }

  async read(process: SimProcess, partition: LocalPartition): Promise<void> {
    const { oracle, world } = this;
    const { startOffset, highWatermark, replicaState } = partition;
    const near = world.scheduler.random.pick([startOffset, highWatermark]);
    let offset = Math.max(startOffset, Math.min(highWatermark, near + world.scheduler.random.below(21) - 10));
    oracle.checkWatermark(partition);
    const run = await process.ask(`a read of partition ${partition.id}`, partition.read(offset, 1_024));
    const ledger = oracle.ledgerOf(partition);
    if (!run || !ledger) return;
    for (const bytes of batchesIn(run)) {
      const isGap = recordCountOf(bytes) === 0;
      ledger.checkGap(offset, isGap ? endOffsetOf(bytes) : baseOffsetOf(bytes), replicaState.leaderEpoch);
      offset = endOffsetOf(bytes);
      const batch = batchAt(imagesOf(partition), baseOffsetOf(bytes));
      if (!isGap && batch?.value === maxTimestampOf(bytes)) oracle.onCommitted(partition, batch);
      else if (!isGap) ledger.checkGone(baseOffsetOf(bytes), maxTimestampOf(bytes));
    }
  }
}

const recordsOf = (value: number, count: number): NewRecord[] =>
  Array.from({ length: count }, () => ({ key: null, value: null, headers: [], timestamp: value }));
