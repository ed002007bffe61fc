import { buildBatch } from "../../records/build-batch";
import type { NewRecord } from "../../records/record";
import type { Partition, Protocol } from "../types";

/** Appends records as one batch and resolves with its base offset once it is committed. */
export function appendRecords(
  partition: Partition,
  records: readonly NewRecord[],
  protocol: Protocol,
): Promise<number> {
  return new Promise((resolve, reject) => {
    const listener = {
      onAppended: (_token: number, baseOffset: number): void => resolve(baseOffset),
      onAppendFailed: (_token: number, error: Error): void => reject(error),
    };
    partition.append(buildBatch(records), protocol, listener, 0);
  });
}
