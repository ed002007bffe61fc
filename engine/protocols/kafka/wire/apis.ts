/**
 * Every Kafka message that the broker speaks, in wire order. Tagged fields are all optional, so none is listed.
 * librdkafka before 2.11.1 compresses only if Produce 0 and FindCoordinator 0 are advertised.
 */
import {
  type Api,
  array,
  boolean,
  int8,
  int16,
  int32,
  int64,
  nullableArray,
  nullableString,
  records,
  type Sparse,
  string,
  struct,
  structs,
  uuid,
  type ValueOf,
} from "./schema";

const throttleTimeMs = int32;
const errorCode = int16;
const errorMessage = nullableString;
const unknownInt32 = int32.default(-1);
const unknownInt64 = int64.default(-1);
const operationsNotReported = int32.default(-(2 ** 31));

export const APIS = {
  Produce: {
    key: 0,
    minVersion: 0,
    maxVersion: 9,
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
        }),
      }),
      throttleTimeMs: throttleTimeMs.since(1),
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

  Metadata: {
    key: 3,
    minVersion: 0,
    maxVersion: 12,
    flexibleSince: 9,
    request: struct({
      topics: nullableArray(struct({ topicId: uuid.since(10), name: nullableString })),
      allowAutoTopicCreation: boolean.since(4).default(true),
      includeClusterAuthorizedOperations: boolean.versions(8, 10),
      includeTopicAuthorizedOperations: boolean.since(8),
    }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(3),
      brokers: structs({ nodeId: int32, host: string, port: int32, rack: nullableString.since(1) }),
      clusterId: nullableString.since(2),
      controllerId: unknownInt32.since(1),
      topics: structs({
        errorCode,
        name: nullableString,
        topicId: uuid.since(10),
        isInternal: boolean.since(1),
        partitions: structs({
          errorCode,
          index: int32,
          leader: int32,
          leaderEpoch: unknownInt32.since(7),
          replicas: array(int32),
          isr: array(int32),
          offlineReplicas: array(int32).since(5),
        }),
        topicAuthorizedOperations: operationsNotReported.since(8),
      }),
      clusterAuthorizedOperations: operationsNotReported.versions(8, 10),
    }),
  },

  FindCoordinator: {
    key: 10,
    minVersion: 0,
    maxVersion: 4,
    flexibleSince: 3,
    request: struct({ key: string.versions(0, 3), keyType: int8.since(1), keys: array(string).since(4) }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(1),
      errorCode: errorCode.versions(0, 3),
      errorMessage: errorMessage.versions(1, 3),
      nodeId: unknownInt32.versions(0, 3),
      host: string.versions(0, 3),
      port: unknownInt32.versions(0, 3),
      coordinators: structs({
        key: string,
        nodeId: unknownInt32,
        host: string,
        port: unknownInt32,
        errorCode,
        errorMessage,
      }).since(4),
    }),
  },

  ApiVersions: {
    key: 18,
    minVersion: 0,
    maxVersion: 4,
    flexibleSince: 3,
    request: struct({ clientSoftwareName: string.since(3), clientSoftwareVersion: string.since(3) }),
    response: struct({
      errorCode,
      apis: structs({ key: int16, minVersion: int16, maxVersion: int16 }),
      throttleTimeMs: throttleTimeMs.since(1),
    }),
  },

  CreateTopics: {
    key: 19,
    minVersion: 2,
    maxVersion: 7,
    flexibleSince: 5,
    request: struct({
      topics: structs({
        name: string,
        partitionCount: unknownInt32,
        replicationFactor: int16.default(-1),
        assignments: structs({ index: int32, nodeIds: array(int32) }),
        configs: structs({ name: string, value: nullableString }),
      }),
      timeoutMs: int32,
      validateOnly: boolean,
    }),
    response: struct({
      throttleTimeMs,
      topics: structs({
        name: string,
        topicId: uuid.since(7),
        errorCode,
        errorMessage,
        partitionCount: unknownInt32.since(5),
        replicationFactor: int16.default(-1).since(5),
        configs: nullableArray(
          struct({
            name: string,
            value: nullableString,
            readOnly: boolean,
            source: int8,
            isSensitive: boolean,
          }),
        ).since(5),
      }),
    }),
  },

  DeleteTopics: {
    key: 20,
    minVersion: 1,
    maxVersion: 6,
    flexibleSince: 4,
    request: struct({
      topics: structs({ name: nullableString, topicId: uuid }).since(6),
      names: array(string).versions(0, 5),
      timeoutMs: int32,
    }),
    response: struct({
      throttleTimeMs,
      topics: structs({
        name: nullableString,
        topicId: uuid.since(6),
        errorCode,
        errorMessage: errorMessage.since(5),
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
} satisfies Record<string, Api>;

export type ApiName = keyof typeof APIS;
export type RequestOf<Name extends ApiName> = ValueOf<(typeof APIS)[Name]["request"]>;
export type FullResponseOf<Name extends ApiName> = ValueOf<(typeof APIS)[Name]["response"]>;
export type ResponseOf<Name extends ApiName> = Sparse<FullResponseOf<Name>>;
/** What a response says of one topic. */
export type TopicResultOf<Name extends ApiName> =
  FullResponseOf<Name> extends { topics: readonly (infer Result)[] } ? Sparse<Result> : never;
