import { Pacer } from "../../common/pacer";
import { baseOffsetOf, endOffsetOf, isTransactional, producerIdOf } from "../../records/batch-header";
import type { LocalPartition } from "../local-partition";
import { readableBatchesOf } from "../partition-reads";
import { TransactionTable } from "../transactions/transaction-table";
import { ProducerTable } from "./producer-table";

/** A replay's cost is counted in bytes, and this much more for each batch, which on `kv` is a read of its own. */
const BATCH_COST = 4_096;

export const replayCostOf = (batch: Buffer): number => batch.length + BATCH_COST;

/** Builds a partition's tables from their snapshots in the catalog and the batches from there to `endOffset`. */
export async function replayProducers(
  partition: LocalPartition,
  endOffset: number,
  now: () => number,
): Promise<{ table: ProducerTable; transactions: TransactionTable | undefined; cost: number }> {
  const { state } = partition.host.catalog;
  const snapshot = state.producersOf(partition.id);
  const stored = state.transactions.of(partition.id);
  const table = new ProducerTable(snapshot);
  const transactions = stored && new TransactionTable(partition, stored);
  const { spans } = partition;
  const pacer = new Pacer();
  let offset = Math.min(snapshot.offset, stored?.offset ?? snapshot.offset);
  let cost = 0;
  for await (const batch of readableBatchesOf(partition, offset, endOffset)) {
    const baseOffset = baseOffsetOf(batch);
    if (baseOffset > Math.max(offset, snapshot.offset)) table.noteGap();
    if (producerIdOf(batch) >= 0 && baseOffset >= snapshot.offset) table.add(batch, baseOffset, now());
    if (transactions && isTransactional(batch) && baseOffset >= stored.offset) {
      const span = spans.find((each) => each.endOffset > baseOffset);
      transactions.add(batch, baseOffset, span?.engine !== "memory");
    }
    offset = endOffsetOf(batch);
    cost += replayCostOf(batch);
    if (pacer.due) await pacer.rest();
  }
  if (Math.max(offset, snapshot.offset) < endOffset) table.noteGap();
  return { table, transactions, cost };
}
