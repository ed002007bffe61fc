/** Making, changing and deleting topics. */
import { errorCode, errorMessage, throttleTimeMs, unknownInt32 } from "../common-fields";
import {
  type Api,
  array,
  boolean,
  int8,
  int16,
  int32,
  nullableArray,
  nullableString,
  string,
  struct,
  structs,
  uuid,
} from "../schema";

export const TOPIC_APIS = {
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

  CreatePartitions: {
    key: 37,
    minVersion: 0,
    maxVersion: 3,
    flexibleSince: 2,
    request: struct({
      topics: structs({
        name: string,
        count: int32,
        assignments: nullableArray(struct({ nodeIds: array(int32) })),
      }),
      timeoutMs: int32,
      validateOnly: boolean,
    }),
    response: struct({ throttleTimeMs, topics: structs({ name: string, errorCode, errorMessage }) }),
  },
} satisfies Record<string, Api>;
