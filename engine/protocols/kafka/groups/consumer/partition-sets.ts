/** A partition as one number, so that an assignment is a plain set. */
export type PartitionKey = number;
export type PartitionSet = ReadonlySet<PartitionKey>;
export type ByTopic = readonly (readonly [topicId: number, partitions: readonly number[]])[];

/** More than any topic has partitions. */
const TOPIC_STEP = 2 ** 16;

export const NO_PARTITIONS: PartitionSet = new Set();

export const keyOf = (topicId: number, index: number): PartitionKey => topicId * TOPIC_STEP + index;
export const topicIdOf = (key: PartitionKey): number => Math.floor(key / TOPIC_STEP);
export const indexOf = (key: PartitionKey): number => key % TOPIC_STEP;

export function byTopic(set: PartitionSet): ByTopic {
  const topics: [number, number[]][] = [];
  for (const key of [...set].sort((a, b) => a - b)) {
    const last = topics.at(-1);
    if (last?.[0] === topicIdOf(key)) last[1].push(indexOf(key));
    else topics.push([topicIdOf(key), [indexOf(key)]]);
  }
  return topics;
}

/** Leaves out the indexes that no partition can have. */
export function setOf(topics: ByTopic): PartitionSet {
  const set = new Set<PartitionKey>();
  for (const [topicId, partitions] of topics) {
    for (const index of partitions) if (index >= 0 && index < TOPIC_STEP) set.add(keyOf(topicId, index));
  }
  return set;
}

export const filter = (set: PartitionSet, test: (key: PartitionKey) => boolean): PartitionSet =>
  new Set([...set].filter(test));

export function isSubset(part: PartitionSet, whole: PartitionSet): boolean {
  for (const key of part) if (!whole.has(key)) return false;
  return true;
}

export const isSame = (a: PartitionSet, b: PartitionSet): boolean => a.size === b.size && isSubset(a, b);
