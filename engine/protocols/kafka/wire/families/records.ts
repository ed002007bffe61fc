/** Writing and reading records. librdkafka before 2.11.1 compresses only if Produce 0 is advertised. */
import {
  brokerAddress,
  errorCode,
  errorMessage,
  throttleTimeMs,
  unknownInt32,
  unknownInt64,
} from "../common-fields";
import {
  type Api,
  array,
  int8,
  int16,
  int32,
  int64,
  nullableArray,
  nullableString,
  records,
  string,
  struct,
  structs,
} from "../schema";

/** Spares a client that asked the wrong node a Metadata request, and its pause before the next try. */
const currentLeader = struct({ nodeId: unknownInt32, leaderEpoch: unknownInt32 });

/** An `isolationLevel`. */
export const READ_COMMITTED = 1;

export const RECORD_APIS = {
  Produce: {
    key: 0,
    minVersion: 0,
    maxVersion: 10,
    flexibleSince: 9,
    request: struct({
      transactionalId: nullableString.since(3),
      acks: int16,
      timeoutMs: int32,
      topics: structs({ name: string, partitions: structs({ index: int32, records }) }),
    }),
    response: struct({
      topics: structs({
        name: string,
        partitions: structs({
          index: int32,
          errorCode,
          baseOffset: unknownInt64,
          logAppendTimeMs: unknownInt64.since(2),
          logStartOffset: unknownInt64.since(5),
          recordErrors: structs({ batchIndex: int32, errorMessage }).since(8),
          errorMessage: errorMessage.since(8),
          currentLeader: currentLeader.since(10).tagged(0),
        }),
      }),
      throttleTimeMs: throttleTimeMs.since(1),
      leaderAddresses: array(brokerAddress).since(10).tagged(0),
    }),
  },

  Fetch: {
    key: 1,
    minVersion: 4,
    maxVersion: 12,
    flexibleSince: 12,
    request: struct({
      replicaId: unknownInt32,
      maxWaitMs: int32,
      minBytes: int32,
      maxBytes: int32.default(2 ** 31 - 1),
      isolationLevel: int8,
      sessionId: int32.since(7),
      sessionEpoch: unknownInt32.since(7),
      topics: structs({
        name: string,
        partitions: structs({
          index: int32,
          currentLeaderEpoch: unknownInt32.since(9),
          fetchOffset: int64,
          lastFetchedEpoch: unknownInt32.since(12),
          logStartOffset: unknownInt64.since(5),
          maxBytes: int32,
        }),
      }),
      forgottenTopics: structs({ name: string, partitions: array(int32) }).since(7),
      rackId: string.since(11),
    }),
    response: struct({
      throttleTimeMs,
      errorCode: errorCode.since(7),
      sessionId: int32.since(7),
      topics: structs({
        name: string,
        partitions: structs({
          index: int32,
          errorCode,
          highWatermark: unknownInt64,
          lastStableOffset: unknownInt64,
          logStartOffset: unknownInt64.since(5),
          abortedTransactions: nullableArray(struct({ producerId: int64, firstOffset: int64 })).default([]),
          preferredReadReplica: unknownInt32.since(11),
          records,
          divergingEpoch: struct({ epoch: unknownInt32, endOffset: unknownInt64 }).since(12).tagged(0),
          currentLeader: currentLeader.since(12).tagged(1),
        }),
      }),
    }),
  },

  ListOffsets: {
    key: 2,
    minVersion: 1,
    maxVersion: 7,
    flexibleSince: 6,
    request: struct({
      replicaId: unknownInt32,
      isolationLevel: int8.since(2),
      topics: structs({
        name: string,
        partitions: structs({ index: int32, currentLeaderEpoch: unknownInt32.since(4), timestamp: int64 }),
      }),
    }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(2),
      topics: structs({
        name: string,
        partitions: structs({
          index: int32,
          errorCode,
          timestamp: unknownInt64,
          offset: unknownInt64,
          leaderEpoch: unknownInt32.since(4),
        }),
      }),
    }),
  },

  InitProducerId: {
    key: 22,
    minVersion: 0,
    maxVersion: 4,
    flexibleSince: 2,
    request: struct({
      transactionalId: nullableString,
      transactionTimeoutMs: int32,
      producerId: unknownInt64.since(3),
      producerEpoch: int16.default(-1).since(3),
    }),
    response: struct({
      throttleTimeMs,
      errorCode,
      producerId: unknownInt64,
      producerEpoch: int16.default(-1),
    }),
  },

  DeleteRecords: {
    key: 21,
    minVersion: 0,
    maxVersion: 2,
    flexibleSince: 2,
    request: struct({
      topics: structs({ name: string, partitions: structs({ index: int32, offset: int64 }) }),
      timeoutMs: int32,
    }),
    response: struct({
      throttleTimeMs,
      topics: structs({
        name: string,
        partitions: structs({ index: int32, lowWatermark: unknownInt64, errorCode }),
      }),
    }),
  },

  OffsetForLeaderEpoch: {
    key: 23,
    minVersion: 2,
    maxVersion: 4,
    flexibleSince: 4,
    request: struct({
      replicaId: int32.default(-2).since(3),
      topics: structs({
        name: string,
        partitions: structs({ index: int32, currentLeaderEpoch: unknownInt32, epoch: int32 }),
      }),
    }),
    response: struct({
      throttleTimeMs,
      topics: structs({
        name: string,
        partitions: structs({ errorCode, index: int32, epoch: unknownInt32, endOffset: unknownInt64 }),
      }),
    }),
  },
} satisfies Record<string, Api>;
