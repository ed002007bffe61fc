/** Joining a group and staying in it. librdkafka before 2.11.1 has groups only if version 0 of the classic four is served. */
import { errorCode, errorMessage, throttleTimeMs, unknownInt32 } from "../../wire/common-fields";
import {
  type Api,
  array,
  boolean,
  bytes,
  int32,
  nullableArray,
  nullableString,
  nullableStruct,
  string,
  struct,
  structs,
  uuid,
} from "../../wire/schema";

const topicPartitions = struct({ topicId: uuid, partitions: array(int32) });

export const MEMBERSHIP_APIS = {
  JoinGroup: {
    key: 11,
    minVersion: 0,
    maxVersion: 9,
    flexibleSince: 6,
    request: struct({
      groupId: string,
      sessionTimeoutMs: int32,
      rebalanceTimeoutMs: unknownInt32.since(1),
      memberId: string,
      instanceId: nullableString.since(5),
      protocolType: string,
      protocols: structs({ name: string, metadata: bytes }),
      reason: nullableString.since(8),
    }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(2),
      errorCode,
      generation: unknownInt32,
      protocolType: nullableString.since(7),
      protocolName: nullableString,
      leader: string,
      skipAssignment: boolean.since(9),
      memberId: string,
      members: structs({ memberId: string, instanceId: nullableString.since(5), metadata: bytes }),
    }),
  },

  Heartbeat: {
    key: 12,
    minVersion: 0,
    maxVersion: 4,
    flexibleSince: 4,
    request: struct({
      groupId: string,
      generation: int32,
      memberId: string,
      instanceId: nullableString.since(3),
    }),
    response: struct({ throttleTimeMs: throttleTimeMs.since(1), errorCode }),
  },

  LeaveGroup: {
    key: 13,
    minVersion: 0,
    maxVersion: 5,
    flexibleSince: 4,
    request: struct({
      groupId: string,
      memberId: string.versions(0, 2),
      members: structs({
        memberId: string,
        instanceId: nullableString,
        reason: nullableString.since(5),
      }).since(3),
    }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(1),
      errorCode,
      members: structs({ memberId: string, instanceId: nullableString, errorCode }).since(3),
    }),
  },

  SyncGroup: {
    key: 14,
    minVersion: 0,
    maxVersion: 5,
    flexibleSince: 4,
    request: struct({
      groupId: string,
      generation: int32,
      memberId: string,
      instanceId: nullableString.since(3),
      protocolType: nullableString.since(5),
      protocolName: nullableString.since(5),
      assignments: structs({ memberId: string, assignment: bytes }),
    }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(1),
      errorCode,
      protocolType: nullableString.since(5),
      protocolName: nullableString.since(5),
      assignment: bytes,
    }),
  },

  /** A null, or a timeout of -1, means "as before". */
  ConsumerGroupHeartbeat: {
    key: 68,
    minVersion: 0,
    maxVersion: 1,
    flexibleSince: 0,
    request: struct({
      groupId: string,
      memberId: string,
      memberEpoch: int32,
      instanceId: nullableString,
      rackId: nullableString,
      rebalanceTimeoutMs: unknownInt32,
      topicNames: nullableArray(string),
      topicPattern: nullableString.since(1),
      assignor: nullableString,
      owned: nullableArray(topicPartitions),
    }),
    response: struct({
      throttleTimeMs,
      errorCode,
      errorMessage,
      memberId: nullableString,
      memberEpoch: int32,
      heartbeatIntervalMs: int32,
      assignment: nullableStruct({ topics: array(topicPartitions) }),
    }),
  },
} satisfies Record<string, Api>;
