import fc from "fast-check";
import { expect, test } from "vitest";
import { filterMatches } from "../common/mqtt-filter";
import { Pattern, patternProblem } from "./patterns";

const NAMES = { user: "ann", clientId: "dev-1" };

test.each([
  ["orders", ["orders"], ["orders2", "order", "orders/1"]],
  ["orders.*", ["orders.", "orders.eu/1"], ["orders", "x.orders.eu"]],
  ["*", ["a", "a/b", "$SYS/x"], []],
  ["#", ["a", "a/b"], []],
  ["a/#", ["a", "a/", "a/b/c"], ["ab", "b/a"]],
  ["a/+/c", ["a/b/c", "a//c"], ["a/c", "a/b/b/c"]],
  ["{user}/{clientId}/#", ["ann/dev-1/x"], ["ann/dev-10/x", "bob/dev-1"]],
  ["/", ["/"], ["", "/a"]],
])("%s", (text, matching, others) => {
  const pattern = new Pattern(text);
  expect(patternProblem(text)).toBeUndefined();
  expect([...matching, ...others].filter((name) => pattern.matches(name, NAMES))).toEqual(matching);
});

test("a wildcard in a name that fills a placeholder is only text", () => {
  const pattern = new Pattern("devices/{clientId}/#");
  for (const clientId of ["+", "#", "*"]) {
    expect(pattern.matches("devices/other/x", { ...NAMES, clientId })).toBe(false);
    expect(pattern.matchesFilter("devices/+/x", { ...NAMES, clientId }, "all")).toBe(false);
  }
});

test.each(["", "a*b", "a/#/b", "a#", "a+/b", "{name}/x", "devices/%u/#"])("%j is refused", (text) => {
  expect(patternProblem(text)).toBeTypeOf("string");
});

test("a pattern matches some of a filter's names if it matches one, and all only if it matches each", () => {
  const words = ["", "a", "ab", "ann", "z"];
  const longer = (names) => names.flatMap((name) => words.map((word) => `${name}/${word}`));
  const names = [...words, ...longer(words), ...longer(longer(words)), ...longer(longer(longer(words)))];
  const path = (levels, ends) =>
    fc
      .tuple(fc.array(fc.constantFrom(...levels), { maxLength: 2 }), fc.constantFrom(...levels, ...ends))
      .map(([head, last]) => [...head, last].join("/"))
      .filter((text) => text !== "");
  const patterns = path(["", "a", "ab", "+", "{user}"], ["#", "*", "a*"]);
  const property = fc.property(patterns, path(["", "a", "ab", "ann", "+"], ["#"]), (text, filter) => {
    const pattern = new Pattern(text);
    const results = names
      .filter((name) => filterMatches(filter, name))
      .map((name) => pattern.matches(name, NAMES));
    if (results.includes(true)) expect(pattern.matchesFilter(filter, NAMES, "some")).toBe(true);
    if (results.includes(false)) expect(pattern.matchesFilter(filter, NAMES, "all")).toBe(false);
    else if (!filter.endsWith("#")) expect(pattern.matchesFilter(filter, NAMES, "all")).toBe(true);
  });
  fc.assert(property, { seed: 3, numRuns: 1_000 });
});
