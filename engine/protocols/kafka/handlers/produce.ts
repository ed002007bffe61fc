import { Fifo } from "../../../common/fifo";
import { Pacer } from "../../../common/pacer";
import { BATCH_HEADER_BYTES, recordCountOf } from "../../../records/batch-header";
import type { Partition } from "../../../topics/types";
import type { Broker } from "../../../types";
import type { Connection } from "../../socket/connection";
import { ProtocolError } from "../../socket/types";
import type { Rights } from "../access/rights";
import type { Endpoint, NodeAddress } from "../endpoint";
import { ERROR, Refusal } from "../errors";
import { LongPoll } from "../long-poll";
import { findPartition } from "../topic-lookup";
import type { Admission, WriteGate } from "../transactions/write-gate";
import type { FullResponseOf, RequestOf } from "../wire/apis";
import type { Codec } from "../wire/codec";
import { PartitionWrite, type WriteOwner } from "./partition-write";

type ProduceCodec = Codec<RequestOf<"Produce">, FullResponseOf<"Produce">>;

const FIRST_VERSION_WITH_BATCHES = 3;
/** The rest of a longer request is appended in slices. */
const MAX_WRITES_AT_ONCE = 2000;
/**
 * A handover takes milliseconds, and a refused client pauses for 100 ms or more. So a request waits this long for
 * it to end, and is then stored by the new leader, or told by the old one where to go.
 */
const MAX_HANDOVER_WAIT_MS = 250;
/** A client pauses for as long as it is told, whatever becomes of the limit. For the rest, its socket does. */
const MAX_THROTTLE_MS = 30_000;
const TOO_OLD = new Refusal(ERROR.UNSUPPORTED_VERSION, "Produce needs version 3 or later");
const BAD_ACKS = new Refusal(ERROR.INVALID_REQUIRED_ACKS, "acks must be 0, 1 or all");

/** A Produce request whose answer is still owed. `topics` is the body of that answer. */
class PendingProduce implements WriteOwner {
  readonly topics: { readonly name: string; readonly partitions: readonly PartitionWrite[] }[];
  readonly transactionalId: string | null;
  readonly acks: number;
  readonly version: number;
  /** The writes with no outcome yet, and one more until all of them have been made. */
  unsettled = 1;
  failed: PartitionWrite | undefined = undefined;
  /** Of the leaders that its writes were referred to. */
  leaderAddresses: NodeAddress[] | undefined = undefined;
  throttleTimeMs = 0;
  private waitsUntil: number | undefined = undefined;

  constructor(
    private readonly pipeline: ProducePipeline,
    readonly codec: ProduceCodec,
    readonly correlationId: number,
    request: RequestOf<"Produce">,
    readonly reservedBytes: number,
  ) {
    // All of this lives until the sync, so arrays are made at their exact size.
    this.topics = new Array(request.topics.length);
    this.transactionalId = request.transactionalId;
    this.acks = request.acks;
    this.version = codec.version;
  }

  /** Starts the writes in order. Returns those from the first that could not start at once. */
  startWrites(request: RequestOf<"Produce">): PartitionWrite[] | undefined {
    let deferred: PartitionWrite[] | undefined;
    let count = 0;
    let topicAt = 0;
    for (const { name, partitions } of request.topics) {
      const writes = new Array<PartitionWrite>(partitions.length);
      this.topics[topicAt++] = { name, partitions: writes };
      this.unsettled += partitions.length;
      let writeAt = 0;
      for (const { index, records } of partitions) {
        const write = new PartitionWrite(this, name, index, records);
        writes[writeAt++] = write;
        if (!deferred && count++ < MAX_WRITES_AT_ONCE && write.startAtOnce()) continue;
        write.detach();
        deferred ??= [];
        deferred.push(write);
      }
    }
    this.settleOne();
    return deferred;
  }

  findTarget(name: string, index: number): Partition | Refusal {
    if (this.version < FIRST_VERSION_WITH_BATCHES) return TOO_OLD;
    if (Math.abs(this.acks) > 1) return BAD_ACKS;
    const { rights, broker } = this.pipeline;
    const { transactionalId } = this;
    return (
      (transactionalId === null ? undefined : rights.refusalOf("write", "transaction", transactionalId)) ??
      rights.refusalOf("write", "topic", name) ??
      findPartition(broker, name, index)
    );
  }

  mayAwait({ replicaState }: Partition): boolean {
    this.waitsUntil ??= performance.now() + MAX_HANDOVER_WAIT_MS;
    return replicaState.leader === this.pipeline.broker.nodeId && performance.now() < this.waitsUntil;
  }

  awaitChange(partition: Partition): Promise<unknown> {
    return new LongPoll().wait([partition], Math.max(1, (this.waitsUntil ?? 0) - performance.now()));
  }

  admit(partition: Partition, batch: Buffer): Admission | Promise<Admission> {
    return this.pipeline.gate.admit(this.transactionalId, partition, batch);
  }

  onWriteSettled(write: PartitionWrite): void {
    if (write.errorCode !== ERROR.NONE) this.failed = write;
    if (write.currentLeader) this.noteLeader(write.currentLeader.nodeId);
    this.settleOne();
  }

  private noteLeader(nodeId: number): void {
    if (this.leaderAddresses?.some((known) => known.nodeId === nodeId)) return;
    const address = this.pipeline.endpoint.addressOf(nodeId);
    if (address) this.leaderAddresses = [...(this.leaderAddresses ?? []), address];
  }

  private settleOne(): void {
    if (--this.unsettled === 0) this.pipeline.answerSettled();
  }
}

/** One connection's Produce requests: each is appended as it arrives, and they are answered in order. */
export class ProducePipeline {
  private readonly pending = new Fifo<PendingProduce>();

  constructor(
    readonly broker: Broker,
    readonly endpoint: Endpoint,
    readonly gate: WriteGate,
    readonly rights: Rights,
    private readonly connection: Connection,
  ) {}

  get isEmpty(): boolean {
    return this.pending.length === 0;
  }

  /** Returns a promise only when some appends go on in slices. Start no other request until it resolves. */
  start(
    request: RequestOf<"Produce">,
    codec: ProduceCodec,
    correlationId: number,
    reservedBytes: number,
  ): Promise<void> | undefined {
    const produce = new PendingProduce(this, codec, correlationId, request, reservedBytes);
    this.pending.push(produce);
    this.connection.rate?.charge(...loadOf(request));
    const deferred = produce.startWrites(request);
    return deferred && startInSlices(deferred);
  }

  answerSettled(): void {
    const { connection, pending } = this;
    for (let produce = pending.at(0); produce?.unsettled === 0; produce = pending.at(0)) {
      pending.shift();
      connection.release(produce.reservedBytes);
      if (connection.rate) produce.throttleTimeMs = Math.min(connection.rate.waitMs, MAX_THROTTLE_MS);
      if (produce.acks !== 0) produce.codec.writeResponse(connection.output, produce.correlationId, produce);
      // With acks=0, losing the connection is the only way for a producer to learn of a failure.
      else if (produce.failed)
        connection.fail(new ProtocolError(`Produce failed: ${produce.failed.errorMessage}`));
    }
  }
}

function loadOf({ topics }: RequestOf<"Produce">): [messages: number, bytes: number] {
  let messages = 0;
  let bytes = 0;
  for (const { partitions } of topics) {
    for (const { records } of partitions) {
      if (!records || records.length < BATCH_HEADER_BYTES) continue;
      // The batch has not been checked yet.
      messages += Math.max(1, recordCountOf(records));
      bytes += records.length;
    }
  }
  return [messages, bytes];
}

async function startInSlices(writes: readonly PartitionWrite[]): Promise<void> {
  const pacer = new Pacer();
  for (const write of writes) {
    write.askAhead();
    if (pacer.due) await pacer.rest();
  }
  for (const write of writes) {
    await write.start();
    if (pacer.due) await pacer.rest();
  }
}
