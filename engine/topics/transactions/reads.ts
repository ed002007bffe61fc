/** What readers ask of a partition's transactions. The first to ask after a start has them loaded. */
import type { LocalPartition } from "../local-partition";
import { topicDeleted } from "../partition-reads";
import type { ProducerSummary } from "../types";
import { StableView } from "./stable-view";

/** A transaction that hangs outlasts the memory of its producer. */
const FORGOTTEN = { lastSequence: -1, seenAt: -1, endedTransaction: 0 };

export function lastStableOffsetOf(partition: LocalPartition): number | undefined {
  const { producers } = partition.host;
  const table = producers.transactionsOf(partition.id);
  // A failure reaches whoever reads.
  if (!table) producers.load(partition).catch(() => {});
  return table?.lastStableOffset;
}

export async function stableViewOf(partition: LocalPartition): Promise<StableView> {
  const { producers } = partition.host;
  while (partition.hasTransactions) {
    const table = producers.transactionsOf(partition.id);
    if (table) return new StableView(table.lastStableOffset, table.aborted);
    await producers.load(partition);
  }
  return new StableView(partition.highWatermark);
}

export async function producersOf(partition: LocalPartition): Promise<ProducerSummary[]> {
  const { id, topic, host } = partition;
  while (!topic.deleted) {
    const table = host.producers.tableOf(id);
    if (table) {
      const byId = new Map(table.summaries().map((each) => [each.producerId, each]));
      for (const { producerId, epoch, firstOffset } of host.producers.transactionsOf(id)?.allOpen() ?? []) {
        const known = byId.get(producerId) ?? { producerId, epoch, ...FORGOTTEN };
        byId.set(producerId, { ...known, transactionStartOffset: firstOffset });
      }
      return [...byId.values()];
    }
    await host.producers.load(partition);
  }
  throw topicDeleted(topic);
}
