/** What admin clients ask about groups. */
import { errorCode, errorMessage, operationsNotReported, throttleTimeMs } from "../../wire/common-fields";
import {
  type Api,
  array,
  boolean,
  bytes,
  int8,
  int32,
  nullableString,
  string,
  struct,
  structs,
  uuid,
} from "../../wire/schema";

const assignment = struct({ topics: structs({ topicId: uuid, name: string, partitions: array(int32) }) });

export const INSPECTION_APIS = {
  DescribeGroups: {
    key: 15,
    minVersion: 0,
    maxVersion: 6,
    flexibleSince: 5,
    request: struct({ groupIds: array(string), includeOperations: boolean.since(3) }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(1),
      groups: structs({
        errorCode,
        errorMessage: errorMessage.since(6),
        groupId: string,
        state: string,
        protocolType: string,
        protocolName: string,
        members: structs({
          memberId: string,
          instanceId: nullableString.since(4),
          clientId: string,
          clientHost: string,
          metadata: bytes,
          assignment: bytes,
        }),
        operations: operationsNotReported.since(3),
      }),
    }),
  },

  ListGroups: {
    key: 16,
    minVersion: 0,
    maxVersion: 5,
    flexibleSince: 3,
    request: struct({ states: array(string).since(4), types: array(string).since(5) }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(1),
      errorCode,
      groups: structs({
        groupId: string,
        protocolType: string,
        state: string.since(4),
        type: string.since(5),
      }),
    }),
  },

  DeleteGroups: {
    key: 42,
    minVersion: 0,
    maxVersion: 2,
    flexibleSince: 2,
    request: struct({ groupIds: array(string) }),
    response: struct({ throttleTimeMs, results: structs({ groupId: string, errorCode }) }),
  },

  ConsumerGroupDescribe: {
    key: 69,
    minVersion: 0,
    maxVersion: 1,
    flexibleSince: 0,
    request: struct({ groupIds: array(string), includeOperations: boolean }),
    response: struct({
      throttleTimeMs,
      groups: structs({
        errorCode,
        errorMessage,
        groupId: string,
        state: string,
        groupEpoch: int32,
        assignmentEpoch: int32,
        assignor: string,
        members: structs({
          memberId: string,
          instanceId: nullableString,
          rackId: nullableString,
          memberEpoch: int32,
          clientId: string,
          clientHost: string,
          topicNames: array(string),
          topicPattern: nullableString,
          assignment,
          target: assignment,
          /** 1 is a member that speaks this protocol, as all do. */
          memberType: int8.default(1).since(1),
        }),
        operations: operationsNotReported,
      }),
    }),
  },
} satisfies Record<string, Api>;
