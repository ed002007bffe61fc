/** A group's committed offsets. */
import { errorCode, throttleTimeMs, unknownInt32, unknownInt64 } from "../../wire/common-fields";
import {
  type Api,
  array,
  boolean,
  int32,
  int64,
  nullableArray,
  nullableString,
  string,
  struct,
  structs,
} from "../../wire/schema";

const askedTopics = nullableArray(struct({ name: string, partitions: array(int32) }));
const fetchedTopics = structs({
  name: string,
  partitions: structs({
    index: int32,
    offset: unknownInt64,
    leaderEpoch: unknownInt32.since(5),
    metadata: nullableString.default(""),
    errorCode,
  }),
});
export const partitionErrors = structs({ name: string, partitions: structs({ index: int32, errorCode }) });

export const OFFSET_APIS = {
  OffsetCommit: {
    key: 8,
    minVersion: 2,
    maxVersion: 9,
    flexibleSince: 8,
    request: struct({
      groupId: string,
      /** Or the member's epoch. */
      generation: unknownInt32,
      memberId: string,
      instanceId: nullableString.since(7),
      retentionMs: unknownInt64.versions(2, 4),
      topics: structs({
        name: string,
        partitions: structs({
          index: int32,
          offset: int64,
          leaderEpoch: unknownInt32.since(6),
          metadata: nullableString,
        }),
      }),
    }),
    response: struct({ throttleTimeMs: throttleTimeMs.since(3), topics: partitionErrors }),
  },

  OffsetFetch: {
    key: 9,
    minVersion: 1,
    maxVersion: 9,
    flexibleSince: 6,
    request: struct({
      groupId: string.versions(0, 7),
      topics: askedTopics.versions(0, 7),
      groups: structs({
        groupId: string,
        memberId: nullableString.since(9),
        memberEpoch: unknownInt32.since(9),
        topics: askedTopics,
      }).since(8),
      requireStable: boolean.since(7),
    }),
    response: struct({
      throttleTimeMs: throttleTimeMs.since(3),
      topics: fetchedTopics.versions(0, 7),
      errorCode: errorCode.versions(2, 7),
      groups: structs({ groupId: string, topics: fetchedTopics, errorCode }).since(8),
    }),
  },

  OffsetDelete: {
    key: 47,
    minVersion: 0,
    maxVersion: 0,
    flexibleSince: Number.POSITIVE_INFINITY,
    request: struct({
      groupId: string,
      topics: structs({ name: string, partitions: structs({ index: int32 }) }),
    }),
    response: struct({ errorCode, throttleTimeMs, topics: partitionErrors }),
  },
} satisfies Record<string, Api>;
