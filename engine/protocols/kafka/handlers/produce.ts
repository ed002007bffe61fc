import { Fifo } from "../../../common/fifo";
import { Pacer } from "../../../common/pacer";
import type { Broker } from "../../../types";
import type { Connection } from "../../socket/connection";
import { ProtocolError } from "../../socket/types";
import { ERROR, Refusal } from "../errors";
import { findPartition } from "../topic-lookup";
import type { FullResponseOf, RequestOf } from "../wire/apis";
import type { Codec } from "../wire/codec";
import { PartitionWrite, type WriteOwner } from "./partition-write";

type ProduceCodec = Codec<RequestOf<"Produce">, FullResponseOf<"Produce">>;

const FIRST_VERSION_WITH_BATCHES = 3;
const TOO_OLD = new Refusal(ERROR.UNSUPPORTED_VERSION, "Produce needs version 3 or later");
const BAD_ACKS = new Refusal(ERROR.INVALID_REQUIRED_ACKS, "acks must be 0, 1 or all");

/** A Produce request whose answer is still owed. `topics` is the body of that answer. */
class PendingProduce implements WriteOwner {
  readonly topics: { readonly name: string; readonly partitions: readonly PartitionWrite[] }[];
  readonly wantsAnswer: boolean;
  /** The writes with no outcome yet, and one more until all of them have been started. */
  unsettled = 1;
  failed: PartitionWrite | undefined = undefined;

  constructor(
    private readonly pipeline: ProducePipeline,
    readonly codec: ProduceCodec,
    readonly correlationId: number,
    request: RequestOf<"Produce">,
    readonly reservedBytes: number,
  ) {
    // All of this lives until the sync, so arrays are made at their exact size.
    this.topics = new Array(request.topics.length);
    this.wantsAnswer = request.acks !== 0;
  }

  append(): void {
    for (const { partitions } of this.topics) for (const write of partitions) write.append();
    this.settleOne();
  }

  onWriteSettled(write: PartitionWrite): void {
    if (write.errorCode !== ERROR.NONE) this.failed = write;
    this.settleOne();
  }

  private settleOne(): void {
    if (--this.unsettled === 0) this.pipeline.answerSettled();
  }
}

/** One connection's Produce requests: each is appended as it arrives, and they are answered in order. */
export class ProducePipeline {
  private readonly pending = new Fifo<PendingProduce>();

  constructor(
    private readonly broker: Broker,
    private readonly connection: Connection,
  ) {}

  get isEmpty(): boolean {
    return this.pending.length === 0;
  }

  /** Returns a promise only when the appends must wait for a check. Start no other request until it resolves. */
  start(
    request: RequestOf<"Produce">,
    codec: ProduceCodec,
    correlationId: number,
    reservedBytes: number,
  ): Promise<void> | undefined {
    const { version } = codec;
    const refusal =
      version < FIRST_VERSION_WITH_BATCHES ? TOO_OLD : Math.abs(request.acks) > 1 ? BAD_ACKS : undefined;
    const produce = new PendingProduce(this, codec, correlationId, request, reservedBytes);
    let needsOpening = false;
    let topicAt = 0;
    for (const { name, partitions } of request.topics) {
      const writes = new Array<PartitionWrite>(partitions.length);
      produce.topics[topicAt++] = { name, partitions: writes };
      produce.unsettled += partitions.length;
      let writeAt = 0;
      for (const { index, records } of partitions) {
        const write = new PartitionWrite(index, produce);
        write.check(refusal ?? findPartition(this.broker, name, index), records, version);
        needsOpening ||= write.needsOpening;
        writes[writeAt++] = write;
      }
    }

    this.pending.push(produce);
    if (needsOpening) return appendAfterOpening(produce);
    produce.append();
    return undefined;
  }

  answerSettled(): void {
    const { connection, pending } = this;
    for (let produce = pending.at(0); produce?.unsettled === 0; produce = pending.at(0)) {
      pending.shift();
      connection.release(produce.reservedBytes);
      if (produce.wantsAnswer) produce.codec.writeResponse(connection.output, produce.correlationId, produce);
      // With acks=0, losing the connection is the only way for a producer to learn of a failure.
      else if (produce.failed)
        connection.fail(new ProtocolError(`Produce failed: ${produce.failed.errorMessage}`));
    }
  }
}

async function appendAfterOpening(produce: PendingProduce): Promise<void> {
  const writes = produce.topics.flatMap((topic) => topic.partitions);
  for (const write of writes) write.detach();
  const pacer = new Pacer();
  for (const write of writes) {
    await write.openAndCheck();
    if (pacer.due) await pacer.rest();
  }
  produce.append();
}
