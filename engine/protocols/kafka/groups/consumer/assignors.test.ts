import { describe, expect, test } from "vitest";
import { seeded, seeds } from "../../../../testing/random";
import { ASSIGNORS } from "./assignors";
import { byTopic, indexOf, keyOf, topicIdOf } from "./partition-sets";

const topicsOf = (...counts) =>
  counts.map((partitionCount, at) => ({ id: 70_000 + at, name: `t${at}`, partitionCount }));
const assign = (name, subscriptions, previous = []) =>
  ASSIGNORS.get(name)(subscriptions.map((topics, at) => ({ topics, previous: previous[at] ?? new Set() })));
const spread = (sizes) => Math.max(...sizes) - Math.min(...sizes);

function randomGroup(random) {
  const topics = topicsOf(...Array.from({ length: 1 + random.below(5) }, () => 1 + random.below(12)));
  const subscriptions = Array.from({ length: 1 + random.below(7) }, () =>
    topics.filter(() => random.chance(0.6)),
  );
  return { topics, subscriptions };
}

describe.each([...ASSIGNORS.keys()])("%s", (name) => {
  test("gives each partition to one subscriber, and then leaves it there", () => {
    for (const random of seeds(200).map(seeded)) {
      const before = assign(name, randomGroup(random).subscriptions);
      const { subscriptions } = randomGroup(random);
      const sets = assign(name, subscriptions, before);
      const wanted = [...new Set(subscriptions.flat())].flatMap(({ id, partitionCount }) =>
        Array.from({ length: partitionCount }, (_, index) => keyOf(id, index)),
      );
      expect(sets.flatMap((set) => [...set]).sort()).toEqual(wanted.sort());
      for (const [at, set] of sets.entries()) {
        expect(subscriptions[at].map(({ id }) => id)).toEqual(
          expect.arrayContaining([...set].map(topicIdOf)),
        );
      }
      expect(assign(name, subscriptions, sets)).toEqual(sets);
    }
  });

  test("a member that comes takes its share, one that goes leaves its own, and nothing else moves", () => {
    const topics = topicsOf(500, 500);
    let sets = [];
    for (let count = 1; count <= 100; count++) {
      const next = assign(name, Array(count).fill(topics), sets);
      expect(sets.every((set, at) => [...next[at]].every((key) => set.has(key)))).toBe(true);
      expect(spread(next.map(({ size }) => size))).toBeLessThanOrEqual(name === "range" ? 2 : 1);
      sets = next;
    }
    const after = assign(name, Array(99).fill(topics), sets.slice(1));
    expect(after.every((set, at) => [...sets[at + 1]].every((key) => set.has(key)))).toBe(true);
  });
});

test("uniform leaves no partition with a member that has two more than another who could take it", () => {
  for (const random of seeds(200).map(seeded)) {
    const { subscriptions } = randomGroup(random);
    const sets = assign("uniform", subscriptions, assign("uniform", randomGroup(random).subscriptions));
    for (const set of sets) {
      for (const [topicId] of byTopic(set)) {
        const rivals = sets.filter((_, at) => subscriptions[at].some(({ id }) => id === topicId));
        expect(set.size - Math.min(...rivals.map(({ size }) => size))).toBeLessThanOrEqual(1);
      }
    }
  }
});

test("range gives a member the same indexes in topics of one size, also after uniform", () => {
  const subscriptions = Array(3).fill(topicsOf(7, 7));
  expect(assign("range", subscriptions).map((set) => [...new Set([...set].map(indexOf))])).toEqual([
    [0, 1, 2],
    [3, 4],
    [5, 6],
  ]);
  for (const set of assign("range", subscriptions, assign("uniform", subscriptions))) {
    const [[, first], [, second]] = byTopic(set);
    expect(second).toEqual(first);
  }
});
