import { BrokerError } from "../../common/errors";
import { buildBatchAs } from "../../records/build-batch";
import type { NewRecord } from "../../records/record";
import { WRITER } from "../../records/writer";
import type { Partition, Protocol } from "../types";

export const FORWARD_TIMEOUT_MS = 30_000;

/** Resolves with the batch's base offset once it is committed. */
export function appendBatch(partition: Partition, batch: Buffer, protocol: Protocol): Promise<number> {
  return new Promise((resolve, reject) => {
    const listener = {
      onAppended: (_token: number, baseOffset: number): void => resolve(baseOffset),
      onAppendFailed: (_token: number, error: Error): void => reject(error),
    };
    partition.append(batch, protocol, listener, 0);
  });
}

export async function appendRecords(
  partition: Partition,
  records: readonly NewRecord[],
  protocol: Protocol,
): Promise<number> {
  return appendBatch(partition, buildBatchAs(WRITER[protocol], records), protocol);
}

/** Whether another node may lead the partition next, with or without the batch that failed. */
function endsLeadership({ replicaState }: Partition, { code }: BrokerError): boolean {
  if (code === "NOT_LEADER") return true;
  return replicaState.replicas.length > 1 && (code === "SHUTTING_DOWN" || code === "STORAGE_FAILED");
}

/** When the leadership ends, the error says whether the batch can have been stored. */
export function failureOfAppend(partition: Partition, error: BrokerError, wasTaken: boolean): BrokerError {
  if (!endsLeadership(partition, error)) return error;
  return new BrokerError(wasTaken ? "OUTCOME_UNKNOWN" : "LEADER_NOT_READY", error.message);
}

export function appendAsLeader(partition: Partition, batch: Buffer, protocol: Protocol): Promise<number> {
  return new Promise((resolve, reject) => {
    let wasTaken = false;
    const listener = {
      onAppended: (_token: number, baseOffset: number): void => resolve(baseOffset),
      onAppendFailed: (_token: number, error: BrokerError): void =>
        reject(failureOfAppend(partition, error, wasTaken)),
    };
    partition.append(batch, protocol, listener, 0);
    wasTaken = true;
  });
}
