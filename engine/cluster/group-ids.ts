/**
 * A partition created on `segment` is a replica group of its own, with the partition's id. Any other belongs
 * to one of a fixed number of shared groups for the replica count that it was made with, until it is given a
 * group of its own. All of this is part of the stored format.
 */
import { murmur2 } from "../records/partitioner";

export const SHARED_GROUP_COUNT = 64;
const IDS_PER_REPLICA_COUNT = 256;
/** Smaller ids belong to shared groups. */
export const FIRST_ID = 65_536;

export const MAX_REPLICAS = FIRST_ID / IDS_PER_REPLICA_COUNT - 2;

export const groupSlotOf = (topicName: string): number =>
  (murmur2(Buffer.from(topicName)) & 0x7fffffff) % SHARED_GROUP_COUNT;

/** `replicas` is a count up to MAX_REPLICAS, or AUTO_REPLICAS. */
export const sharedGroupId = (slot: number, partitionIndex: number, replicas: number): number =>
  (replicas + 1) * IDS_PER_REPLICA_COUNT + ((slot + partitionIndex) % SHARED_GROUP_COUNT);

/** The catalog of a cluster is a topic of one partition, and this is the id of both and of their group. */
export const CATALOG_GROUP = 1;
