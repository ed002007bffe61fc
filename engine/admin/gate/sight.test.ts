import fc from "fast-check";
import { expect, test } from "vitest";
import { ClaimedIdentity } from "../../access/identity";
import { RuleBook } from "../../access/rule-book";
import { NameOrder } from "../../topics/catalog/name-order";
import { Sight } from "./sight";

function sightWith(rules) {
  const book = new RuleBook();
  for (const [id, rule] of rules.entries())
    book.set(id, {
      id,
      user: "u",
      effect: "allow",
      resource: "topic",
      actions: ["read"],
      vhost: "/",
      ...rule,
    });
  const store = { version: 1, users: new Map([["u", { id: "1", name: "u", role: "viewer" }]]), book };
  return new Sight(new ClaimedIdentity({ store }, { protocol: "http", user: "u", userId: "1" }));
}

const levels = (...choices) =>
  fc.array(fc.constantFrom(...choices), { minLength: 1, maxLength: 3 }).map((each) => each.join("/"));
const rule = fc.record({
  pattern: fc
    .tuple(levels("a", "ab", "b", "{user}", "+"), fc.constantFrom("", "/#", "/*"))
    .map((parts) => parts.join("")),
  effect: fc.constantFrom("allow", "allow", "deny"),
});

test("skipping ahead passes no name that the rules allow", () => {
  const name = levels("", "a", "ab", "b", "u");
  const property = fc.property(fc.array(rule, { maxLength: 5 }), name, name, (rules, from, other) => {
    const sight = sightWith(rules);
    const next = sight.nextFrom(from);
    expect(next === undefined || next >= from).toBe(true);
    if (other >= from && sight.has("topic", other)) expect(next <= other).toBe(true);
    if (sight.isTotal) expect(sight.has("topic", other)).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 2_000 });
});

test("a list looks only at the topics near those that a rule can match", async () => {
  const topics = Array.from({ length: 26_000 }, (_, at) => ({
    name: `${(10 + (at % 26)).toString(36)}/${at}`,
    namespace: "default",
  }));
  const { where, nextFrom } = sightWith([{ pattern: "{user}/#" }]).topicQuery;
  let looks = 0;
  const query = {
    search: "",
    after: "",
    limit: 1,
    counts: true,
    nextFrom,
    where: (each) => ++looks && where(each),
  };
  expect((await new NameOrder(topics).find(query)).total).toBe(1_000);
  expect(looks).toBeLessThan(2_500);
});
