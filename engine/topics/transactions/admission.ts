/** The leader's rules for the batches of transactional producers. Their partition's tables are loaded. */
import { BrokerError } from "../../common/errors";
import { isTransactional, producerEpochOf, producerIdOf } from "../../records/batch-header";
import type { EngineName } from "../../storage/types";
import type { LocalPartition } from "../local-partition";
import type { ProducerTable } from "../writes/producer-table";
import type { OpenTransaction } from "./transaction-table";

const openOf = ({ id, host }: LocalPartition, batch: Buffer): OpenTransaction | undefined =>
  host.producers.transactionsOf(id)?.openOf(producerIdOf(batch));

export const joinsTransaction = (partition: LocalPartition, batch: Buffer): boolean =>
  openOf(partition, batch)?.epoch === producerEpochOf(batch);

/**
 * Throws for a batch that would open a transaction which no marker will end. The coordinator's word is not
 * enough, since the marker may have overtaken it.
 */
export function checkTransaction(
  partition: LocalPartition,
  producers: ProducerTable,
  batch: Buffer,
  number: number | undefined,
): void {
  if (!isTransactional(batch)) {
    if (!openOf(partition, batch)) return;
    throw new BrokerError(
      "INVALID_TRANSACTION_STATE",
      "The producer has a transaction open in the partition",
    );
  }
  if (number === undefined ? joinsTransaction(partition, batch) : !producers.hasEnded(batch, number)) return;
  throw new BrokerError(
    "INVALID_TRANSACTION_STATE",
    "The partition is in no open transaction of the producer",
  );
}

/** A transaction that began on disk ends there, even if its topic has since moved to `memory`. */
export function detourFor(partition: LocalPartition, marker: Buffer): EngineName | undefined {
  if (partition.topic.storage.engine !== "memory" || !openOf(partition, marker)?.isOnDisk) return undefined;
  return partition.activeEngine === "memory" ? "kv" : partition.activeEngine;
}
