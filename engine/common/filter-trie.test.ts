import fc from "fast-check";
import { expect, test } from "vitest";
import { FilterTrie } from "./filter-trie";
import { filterMatches, filterProblem, filtersOverlap } from "./mqtt-filter";

const WORDS = ["a", "ab", "", "$s"];
const filters = fc
  .tuple(fc.array(fc.constantFrom(...WORDS, "+"), { maxLength: 3 }), fc.boolean())
  .map(([levels, isOpen]) => [...levels, ...(isOpen ? ["#"] : [])].join("/"))
  .filter((filter) => filter !== "");
const namesOf = (depth: number): string[] =>
  depth === 1
    ? WORDS
    : [...WORDS, ...namesOf(depth - 1).flatMap((name) => WORDS.map((word) => `${name}/${word}`))];
const NAMES = namesOf(4);

test.each([
  ["a/#", "a", true],
  ["a/#", "ab", false],
  ["a/+", "a", false],
  ["a/+", "a/", true],
  ["a/+/#", "a/b", true],
  ["+/+", "/a", true],
  ["+", "/a", false],
  ["#", "$SYS/x", false],
  ["+/x", "$SYS/x", false],
  ["$SYS/#", "$SYS/x", true],
  ["a/+", "a/$x", true],
  ["A", "a", false],
])("%s against %s is %s", (filter, name, matches) => expect(filterMatches(filter, name)).toBe(matches));

test.each(["", "a+", "a/#/b", "a/b#", "#/", "a\0", "/".repeat(200)])("%j is no filter", (filter) =>
  expect(filterProblem(filter)).toBeDefined(),
);

test("two filters overlap exactly when a name matches both", () => {
  const property = fc.property(filters, filters, (one, other) => {
    expect(filterProblem(one)).toBeUndefined();
    const isShared = NAMES.some((name) => filterMatches(one, name) && filterMatches(other, name));
    expect(filtersOverlap(one, other)).toBe(isShared);
  });
  fc.assert(property, { seed: 1, numRuns: 1_000 });
});

test("the trie agrees with a list, through additions and deletions", () => {
  const steps = fc.array(fc.tuple(filters, fc.boolean()), { maxLength: 80, size: "max" });
  const property = fc.property(steps, filters, (changes, probe) => {
    const trie = new FilterTrie<string>();
    const list = new Set<string>();
    for (const [at, [filter, deletes]] of changes.entries()) {
      trie.set(filter, filter);
      list.add(filter);
      const gone = changes[at >> 1]?.[0] as string;
      if (deletes) expect(trie.delete(gone)).toBe(list.delete(gone));
    }
    const where = (fits: (filter: string) => boolean) => [...list].filter(fits).sort();
    expect(trie.size).toBe(list.size);
    expect(trie.get(probe)).toBe(list.has(probe) ? probe : undefined);
    expect([...trie.entries()].map(([filter]) => filter).sort()).toEqual(where(() => true));
    expect([...trie.overlapping(probe)].map(([filter]) => filter).sort()).toEqual(
      where((filter) => filtersOverlap(filter, probe)),
    );
    expect(NAMES.map((name) => trie.match(name).sort().join())).toEqual(
      NAMES.map((name) => where((filter) => filterMatches(filter, name)).join()),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
