import { expect, test } from "vitest";
import { seeded, seeds } from "../../../../testing/random";
import { Unacked } from "./unacked";

test.each(seeds(6))("behaves as a sorted set of tags, seed %i", (seed) => {
  const random = seeded(seed);
  const unacked = new Unacked();
  const model = new Set();
  const multipleShare = random.pick([0, 0.001, 0.2]);
  let lastTag = 0;
  for (let step = 0; step < 20_000; step++) {
    if (random.chance(0.4)) {
      const isTracked = random.chance(0.7);
      lastTag++;
      if ((isTracked ? unacked.add("owner", lastTag) : unacked.skipTag()) !== lastTag)
        expect.fail(`tag ${lastTag}`);
      if (isTracked) model.add(lastTag);
      continue;
    }
    const tag = 1 + (random.chance(0.9) ? Math.max(0, lastTag - random.below(4)) : random.below(lastTag));
    const isMultiple = random.chance(multipleShare);
    const taken = [];
    const take = () => unacked.take(tag, isMultiple, (owner, item, tag) => taken.push({ owner, item, tag }));
    if (!model.has(tag)) {
      if (step % 50 === 0) expect(take).toThrow(`unknown delivery tag ${tag}`);
      continue;
    }
    take();
    const expected = isMultiple ? [...model].filter((each) => each <= tag) : [tag];
    expect(taken).toEqual(expected.map((tag) => ({ owner: "owner", item: tag, tag })));
    if (random.chance(0.05)) unacked.restore(taken);
    else for (const each of expected) model.delete(each);
  }
  const left = [];
  unacked.take(0, true, (_, item) => left.push(item));
  expect(left).toEqual([...model]);
});

test("one delivery that stays does not keep room for all that follow it", () => {
  const unacked = new Unacked();
  unacked.add("owner", "stuck");
  for (let count = 0; count < 100_000; count++) unacked.take(unacked.add("owner", "quick"), false, () => {});
  expect(unacked.owners.length).toBeLessThan(2000);
  expect(unacked.size).toBe(1);
});
