import { Pacer } from "../../../common/pacer";
import type { Partition } from "../../../topics/types";
import type { Handler } from "../context";
import { ERROR, Refusal, refusalOf } from "../errors";
import { findPartition } from "../topic-lookup";

const SPECIAL_TIME = { latest: -1, earliest: -2, newest: -3 } as const;

interface Found {
  readonly offset?: number;
  readonly timestamp?: number;
  readonly leaderEpoch?: number;
}

export const listOffsets: Handler<"ListOffsets"> = async (request, { node }) => {
  const pacer = new Pacer();
  const topics = [];
  for (const { name, partitions: asked } of request.topics) {
    const partitions = [];
    // One at a time, since a lookup by time reads from disk.
    for (const { index, currentLeaderEpoch, timestamp } of asked) {
      const partition = findPartition(node.broker, name, index, currentLeaderEpoch);
      const found =
        partition instanceof Refusal ? partition : await find(partition, timestamp).catch(refusalOf);
      partitions.push({ index, ...found });
      if (pacer.due) await pacer.rest();
    }
    topics.push({ name, partitions });
  }
  return { topics };
};

async function find(partition: Partition, timestamp: number): Promise<Found | Refusal | undefined> {
  switch (timestamp) {
    case SPECIAL_TIME.latest:
      return { offset: partition.highWatermark, leaderEpoch: partition.replicaState.leaderEpoch };
    case SPECIAL_TIME.earliest:
      return { offset: partition.startOffset };
    case SPECIAL_TIME.newest:
      return partition.findNewest();
    default:
      if (timestamp >= 0) return partition.findByTime(timestamp);
      return new Refusal(ERROR.UNSUPPORTED_VERSION, `Timestamp ${timestamp} has no meaning here`);
  }
}
