/** Transactions. InitProducerId is among the record requests, since idempotent producers send it too. */
import { partitionErrors } from "../groups/wire/offsets";
import { errorCode, errorMessage, throttleTimeMs, unknownInt32, unknownInt64 } from "../wire/common-fields";
import {
  type Api,
  array,
  boolean,
  int16,
  int32,
  int64,
  nullableString,
  string,
  struct,
  structs,
} from "../wire/schema";

const producer = { producerId: int64, producerEpoch: int16 };
const topics = structs({ name: string, partitions: array(int32) });
const PRODUCER_VERSIONS = { minVersion: 0, maxVersion: 3, flexibleSince: 3 };
const ADMIN_VERSIONS = { minVersion: 0, maxVersion: 0, flexibleSince: 0 };

export const TRANSACTION_APIS = {
  AddPartitionsToTxn: {
    key: 24,
    ...PRODUCER_VERSIONS,
    request: struct({ transactionalId: string, ...producer, topics }),
    response: struct({ throttleTimeMs, topics: partitionErrors }),
  },

  AddOffsetsToTxn: {
    key: 25,
    ...PRODUCER_VERSIONS,
    request: struct({ transactionalId: string, ...producer, groupId: string }),
    response: struct({ throttleTimeMs, errorCode }),
  },

  EndTxn: {
    key: 26,
    ...PRODUCER_VERSIONS,
    request: struct({ transactionalId: string, ...producer, commits: boolean }),
    response: struct({ throttleTimeMs, errorCode }),
  },

  WriteTxnMarkers: {
    key: 27,
    minVersion: 1,
    maxVersion: 1,
    flexibleSince: 1,
    request: struct({ markers: structs({ ...producer, commits: boolean, topics, coordinatorEpoch: int32 }) }),
    response: struct({ markers: structs({ producerId: int64, topics: partitionErrors }) }),
  },

  TxnOffsetCommit: {
    key: 28,
    ...PRODUCER_VERSIONS,
    request: struct({
      transactionalId: string,
      groupId: string,
      ...producer,
      generation: unknownInt32.since(3),
      memberId: string.since(3),
      instanceId: nullableString.since(3),
      topics: structs({
        name: string,
        partitions: structs({
          index: int32,
          offset: int64,
          leaderEpoch: unknownInt32.since(2),
          metadata: nullableString,
        }),
      }),
    }),
    response: struct({ throttleTimeMs, topics: partitionErrors }),
  },

  DescribeProducers: {
    key: 61,
    ...ADMIN_VERSIONS,
    request: struct({ topics }),
    response: struct({
      throttleTimeMs,
      topics: structs({
        name: string,
        partitions: structs({
          index: int32,
          errorCode,
          errorMessage,
          producers: structs({
            producerId: int64,
            epoch: int32,
            lastSequence: unknownInt32,
            seenAt: unknownInt64,
            coordinatorEpoch: int32,
            transactionStartOffset: unknownInt64,
          }),
        }),
      }),
    }),
  },

  DescribeTransactions: {
    key: 65,
    ...ADMIN_VERSIONS,
    request: struct({ transactionalIds: array(string) }),
    response: struct({
      throttleTimeMs,
      transactions: structs({
        errorCode,
        transactionalId: string,
        state: string,
        timeoutMs: int32,
        startedAt: int64,
        ...producer,
        topics,
      }),
    }),
  },

  ListTransactions: {
    key: 66,
    ...ADMIN_VERSIONS,
    maxVersion: 1,
    request: struct({ states: array(string), producerIds: array(int64), minAgeMs: unknownInt64.since(1) }),
    response: struct({
      throttleTimeMs,
      errorCode,
      unknownStates: array(string),
      transactions: structs({ transactionalId: string, producerId: int64, state: string }),
    }),
  },
} satisfies Record<string, Api>;
