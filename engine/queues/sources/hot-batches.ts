/** Batches go from their commit straight to the queues that read them, so a queue that keeps up reads no disk. */
import { Fifo } from "../../common/fifo";
import { firstIndexWhere } from "../../common/search";
import { offsetCountOf } from "../../records/batch-header";
import { isCompressed } from "../../records/read-records";
import type { Partition } from "../../topics/types";
import type { OpenBatch } from "./log-access";

const MAX_NODE_BYTES = 64 * 1024 * 1024;
const MAX_TAIL_BYTES = 4 * 1024 * 1024;
/** While half of the node's room is free. One commit may bring all that a publisher has in flight. */
const MAX_BURST_BYTES = 12 * 1024 * 1024;
const ENTRY_BYTES = 200;

const costOf = ({ batch }: OpenBatch): number => batch.length + ENTRY_BYTES;

export class HotBatches {
  sizeBytes = 0;
  /** By partition id. */
  private readonly tails = new Map<number, readonly HotTail[]>();

  open(partitionId: number): HotTail {
    const tail = new HotTail(this);
    this.tails.set(partitionId, [...(this.tails.get(partitionId) ?? []), tail]);
    return tail;
  }

  close(partitionId: number, tail: HotTail): void {
    tail.dropBefore(Number.POSITIVE_INFINITY);
    const others = this.tails.get(partitionId)?.filter((each) => each !== tail) ?? [];
    if (others.length > 0) this.tails.set(partitionId, others);
    else this.tails.delete(partitionId);
  }

  onCommitted(partition: Partition, batch: Buffer, baseOffset: number): void {
    const tails = this.tails.get(partition.id);
    if (!tails || this.sizeBytes >= MAX_NODE_BYTES) return;
    // With append times, the log holds other timestamps than this batch.
    if (isCompressed(batch) || partition.topic.settings.timestampType === "append") return;
    const opened = {
      batch,
      recordBytes: undefined,
      baseOffset,
      endOffset: baseOffset + offsetCountOf(batch),
    };
    for (const tail of tails) tail.add(opened);
  }
}

/** Some of one partition's latest batches, in order. */
export class HotTail {
  private readonly batches = new Fifo<OpenBatch>();
  private sizeBytes = 0;

  constructor(private readonly all: HotBatches) {}

  add(batch: OpenBatch): void {
    const maxBytes = this.all.sizeBytes < MAX_NODE_BYTES / 2 ? MAX_BURST_BYTES : MAX_TAIL_BYTES;
    while (this.sizeBytes >= maxBytes) this.dropOldest();
    this.batches.push(batch);
    this.count(costOf(batch));
  }

  holding(offset: number): OpenBatch | undefined {
    const { batches } = this;
    const at = firstIndexWhere(batches.length, (each) => (batches.at(each) as OpenBatch).endOffset > offset);
    const found = batches.at(at);
    return found && found.baseOffset <= offset ? found : undefined;
  }

  dropBefore(offset: number): void {
    while (this.batches.length > 0 && (this.batches.at(0) as OpenBatch).endOffset <= offset)
      this.dropOldest();
  }

  private dropOldest(): void {
    this.count(-costOf(this.batches.shift() as OpenBatch));
  }

  private count(bytes: number): void {
    this.sizeBytes += bytes;
    this.all.sizeBytes += bytes;
  }
}
