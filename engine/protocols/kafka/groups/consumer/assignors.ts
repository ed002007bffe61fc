/** The broker's assignors. Both are sticky: they leave a partition where it is unless balance needs it moved. */

import { addToGroup } from "../../../../common/groups";
import { deal, type Hand } from "./deal";
import { indexOf, keyOf, type PartitionKey, type PartitionSet, topicIdOf } from "./partition-sets";

export interface TopicShape {
  readonly id: number;
  readonly name: string;
  readonly partitionCount: number;
}

export interface Subscriber {
  /** Members with the same subscription share one array. */
  readonly topics: readonly TopicShape[];
  readonly previous: PartitionSet;
}

/** Returns each subscriber's partitions, in their order. */
export type Assignor = (subscribers: readonly Subscriber[]) => PartitionSet[];

/** Mixed subscriptions are evened out one pool at a time, which settles within a few rounds. */
const MAX_ROUNDS = 10;

/** Topics that have the same subscribers. */
interface Pool {
  readonly topics: TopicShape[];
  /** By subscriber: what it had of these topics, and may keep. */
  readonly held: Map<number, PartitionKey[]>;
}

function poolsOf(subscribers: readonly Subscriber[], splitsBySize: boolean): Pool[] {
  const cohorts = new Map<readonly TopicShape[], number[]>();
  for (const [at, { topics }] of subscribers.entries()) {
    addToGroup(cohorts, topics, at);
  }
  const readers = new Map<number, { topic: TopicShape; cohorts: number[][] }>();
  for (const [topics, cohort] of cohorts) {
    for (const topic of topics) {
      if (!readers.get(topic.id)?.cohorts.push(cohort)) readers.set(topic.id, { topic, cohorts: [cohort] });
    }
  }
  const pools = new Map<string, Pool>();
  const places = new Map<number, { topic: TopicShape; pool: Pool }>();
  for (const { topic, cohorts } of readers.values()) {
    const name = `${splitsBySize ? topic.partitionCount : ""}:${cohorts.map(([first]) => first)}`;
    const pool: Pool = pools.get(name) ?? { topics: [], held: new Map(cohorts.flat().map((at) => [at, []])) };
    pools.set(name, pool);
    pool.topics.push(topic);
    places.set(topic.id, { topic, pool });
  }
  for (const [at, { previous }] of subscribers.entries()) {
    for (const key of previous) {
      const place = places.get(topicIdOf(key));
      if (place && indexOf(key) < place.topic.partitionCount) place.pool.held.get(at)?.push(key);
    }
  }
  return [...pools.values()];
}

const indexesBelow = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

/** Evens out the number of partitions that each member has, over all topics. */
const uniform: Assignor = (subscribers) => {
  // The pools with the least choice go first.
  const pools = poolsOf(subscribers, false).sort((a, b) => a.held.size - b.held.size);
  const loads = subscribers.map(() => 0);
  const addLoad = (at: number, count: number): number => (loads[at] = (loads[at] as number) + count);
  for (const pool of pools) for (const [at, held] of pool.held) addLoad(at, held.length);

  function dealPool(pool: Pool): boolean {
    const hands = [...pool.held].map(([at, held]) => ({ at, held, otherLoad: addLoad(at, -held.length) }));
    const keys = pool.topics.flatMap(({ id, partitionCount }) =>
      indexesBelow(partitionCount).map((index) => keyOf(id, index)),
    );
    const hasMoved = deal(keys, hands);
    for (const { at, held } of hands) {
      pool.held.set(at, held);
      addLoad(at, held.length);
    }
    return hasMoved;
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    if (!pools.map(dealPool).includes(true) || pools.length === 1) break;
  }
  const assigned = subscribers.map(() => new Set<PartitionKey>());
  for (const pool of pools)
    for (const [at, held] of pool.held) for (const key of held) assigned[at]?.add(key);
  return assigned;
};

/** Evens out each topic, and gives a member the same indexes in topics of one size, which is what a join needs. */
const range: Assignor = (subscribers) => {
  const assigned = subscribers.map(() => new Set<PartitionKey>());
  for (const { topics, held } of poolsOf(subscribers, true)) {
    const taken = new Set<number>();
    const hands: (Hand & { at: number })[] = [...held].map(([at, keys]) => ({
      at,
      otherLoad: 0,
      held: keys.map(indexOf).filter((index) => !taken.has(index) && taken.add(index)),
    }));
    deal(indexesBelow((topics[0] as TopicShape).partitionCount), hands);
    for (const hand of hands) {
      for (const { id } of topics) for (const index of hand.held) assigned[hand.at]?.add(keyOf(id, index));
    }
  }
  return assigned;
};

export const DEFAULT_ASSIGNOR = "uniform";
export const ASSIGNORS: ReadonlyMap<string, Assignor> = new Map([
  [DEFAULT_ASSIGNOR, uniform],
  ["range", range],
]);
