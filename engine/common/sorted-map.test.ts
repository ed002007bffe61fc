import { expect, test } from "vitest";
import { seeded, seeds } from "../testing/random";
import { SortedMap } from "./sorted-map";

test.each(seeds(3))("agrees with a map that is sorted on demand (seed %i)", (seed) => {
  const random = seeded(seed);
  const [map, model] = [new SortedMap<number>(), new Map<string, number>()];
  for (const deletes of [0.1, 0.95, 0.3]) {
    for (let step = 0; step < 8_000; step++) {
      const key = String(random.below(3_000));
      if (map.get(key) !== model.get(key)) expect.unreachable(`${key} differs`);
      if (!random.chance(deletes)) for (const each of [map, model]) each.set(key, step);
      else if (map.delete(key) !== model.delete(key)) expect.unreachable(`${key} was deleted from one`);
    }
    const from = String(random.below(3_000));
    const rest = [...model].filter(([key]) => key >= from).sort(([a], [b]) => (a < b ? -1 : 1));
    expect([...map.entriesFrom(from)]).toEqual(rest);
    expect(map.firstFrom(from)).toEqual(rest[0]);
    expect(map.size).toBe(model.size);
  }
});
