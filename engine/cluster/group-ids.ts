/**
 * A partition created on `segment` is a replica group of its own, with the partition's id. Any other belongs
 * to one of a fixed number of shared groups for its replica count. All of this is part of the stored format.
 */
import { murmur2 } from "../records/partitioner";

const SHARED_GROUP_COUNT = 64;
const IDS_PER_REPLICA_COUNT = 256;
/** Smaller ids belong to shared groups. */
export const FIRST_ID = 65_536;

export const groupSlotOf = (topicName: string): number =>
  (murmur2(Buffer.from(topicName)) & 0x7fffffff) % SHARED_GROUP_COUNT;

export const sharedGroupId = (slot: number, partitionIndex: number, replicas: number): number =>
  replicas * IDS_PER_REPLICA_COUNT + ((slot + partitionIndex) % SHARED_GROUP_COUNT);

/** The catalog of a cluster is a topic of one partition, and this is the id of both and of their group. */
export const CATALOG_GROUP = 1;
