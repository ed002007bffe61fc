/** Leader epochs as Kafka's clients use them: to follow a leader, and to notice that a log has changed under them. */
import { NO_LEADER } from "../../cluster/group-state";
import { BATCH } from "../../records/batch-header";
import type { Partition } from "../../topics/types";
import { ERROR } from "./errors";

export interface EpochEnd {
  readonly epoch: number;
  readonly endOffset: number;
}

export interface LeaderHint {
  readonly nodeId: number;
  readonly leaderEpoch: number;
}

const NO_SUCH_EPOCH: EpochEnd = { epoch: -1, endOffset: -1 };

/** Where a client that was refused with `errorCode` should go, if that is the trouble and there is a leader. */
export function leaderHintFor(errorCode: number, partition: Partition | undefined): LeaderHint | undefined {
  if (errorCode !== ERROR.NOT_LEADER_OR_FOLLOWER && errorCode !== ERROR.FENCED_LEADER_EPOCH) return undefined;
  if (!partition || partition.topic.deleted) return undefined;
  const { leader, leaderEpoch } = partition.replicaState;
  return leader === NO_LEADER ? undefined : { nodeId: leader, leaderEpoch };
}

/** The current epoch exists before its first batch, and one from before the log's start ends at that start. */
export async function endOfEpoch(partition: Partition, epoch: number): Promise<EpochEnd> {
  const { leaderEpoch } = partition.replicaState;
  if (epoch < 0 || epoch > leaderEpoch) return NO_SUCH_EPOCH;
  if (epoch === leaderEpoch) return { epoch, endOffset: partition.endOffset };
  const found = await partition.findEpochEnd(epoch);
  return found.epoch < 0 ? { epoch, endOffset: found.endOffset } : found;
}

/** The epoch in which the record at `offset` was written, or will be. */
export async function epochAt(partition: Partition, offset: number): Promise<number> {
  if (offset >= partition.highWatermark) return partition.replicaState.leaderEpoch;
  return (await partition.read(offset, 0)).readInt32BE(BATCH.leaderEpoch);
}
