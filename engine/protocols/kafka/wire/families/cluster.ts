/** Finding one's way around the cluster. librdkafka before 2.11.1 uses lz4 only if FindCoordinator 0 is advertised. */
import {
  errorCode,
  errorMessage,
  operationsNotReported,
  throttleTimeMs,
  unknownInt32,
  unknownInt64,
} from "../common-fields";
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
  string,
  struct,
  structs,
  uuid,
} from "../schema";

/** Null asks for every partition. */
const partitionsOrAll = nullableArray(struct({ name: string, partitions: array(int32) }));

export const CLUSTER_APIS = {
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
    maxVersion: 6,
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

  DescribeLogDirs: {
    key: 35,
    minVersion: 1,
    maxVersion: 4,
    flexibleSince: 2,
    request: struct({ topics: partitionsOrAll }),
    response: struct({
      throttleTimeMs,
      errorCode: errorCode.since(3),
      folders: structs({
        errorCode,
        path: string,
        topics: structs({
          name: string,
          partitions: structs({ index: int32, sizeBytes: int64, offsetLag: int64, isFuture: boolean }),
        }),
        totalBytes: unknownInt64.since(4),
        usableBytes: unknownInt64.since(4),
      }),
    }),
  },

  ListPartitionReassignments: {
    key: 46,
    minVersion: 0,
    maxVersion: 0,
    flexibleSince: 0,
    request: struct({ timeoutMs: int32, topics: partitionsOrAll }),
    response: struct({
      throttleTimeMs,
      errorCode,
      errorMessage,
      topics: structs({
        name: string,
        partitions: structs({
          index: int32,
          replicas: array(int32),
          adding: array(int32),
          removing: array(int32),
        }),
      }),
    }),
  },

  DescribeCluster: {
    key: 60,
    minVersion: 0,
    maxVersion: 2,
    flexibleSince: 0,
    request: struct({
      includeClusterAuthorizedOperations: boolean,
      endpointType: int8.default(1).since(1),
      includeFencedBrokers: boolean.since(2),
    }),
    response: struct({
      throttleTimeMs,
      errorCode,
      errorMessage,
      endpointType: int8.default(1).since(1),
      clusterId: string,
      controllerId: unknownInt32,
      brokers: structs({
        nodeId: int32,
        host: string,
        port: int32,
        rack: nullableString,
        isFenced: boolean.since(2),
      }),
      clusterAuthorizedOperations: operationsNotReported,
    }),
  },
} satisfies Record<string, Api>;
