import fc from "fast-check";
import { expect, test } from "vitest";
import { openClient } from "../topology/testing/client";
import { TopicTrie } from "./topic-trie";

const split = (key) => (key === "" ? [] : key.split("."));

function matches([head, ...rest], words) {
  if (head === undefined) return words.length === 0;
  if (head === "#")
    return matches(rest, words) || (words.length > 0 && matches([head, ...rest], words.slice(1)));
  return words.length > 0 && (head === "*" || head === words[0]) && matches(rest, words.slice(1));
}

function matched(trie, key) {
  const found = [];
  trie.match(key, found);
  return found.sort((a, b) => a - b);
}

test("the trie agrees with the definition of a pattern, through additions and deletions", () => {
  const key = fc
    .array(fc.constantFrom("a", "b", "", "*", "#"), { maxLength: 5 })
    .map((words) => words.join("."));
  fc.assert(
    fc.property(fc.array(fc.tuple(key, fc.boolean())), fc.array(key), (patterns, keys) => {
      const trie = new TopicTrie();
      for (const [at, [pattern]] of patterns.entries()) trie.add(pattern, at);
      for (const [at, [pattern, stays]] of patterns.entries()) if (!stays) trie.delete(pattern, at);
      for (const each of keys) {
        const expected = patterns.flatMap(([pattern, stays], at) =>
          stays && matches(split(pattern), split(each)) ? at : [],
        );
        expect(matched(trie, each)).toEqual(expected);
      }
      for (const [at, [pattern]] of patterns.entries()) trie.delete(pattern, at);
      expect(trie.root.children?.size ?? 0).toBe(0);
    }),
    { seed: 7, numRuns: 500 },
  );
});

test("patterns that would take a backtracking match for ever are answered", () => {
  const trie = new TopicTrie();
  trie.add(`${"#.a.".repeat(60)}b`, 1);
  trie.add(`${"#.*.".repeat(60)}#`, 2);
  expect(matched(trie, Array(127).fill("a").join("."))).toEqual([2]);
});

async function withQueues(...names) {
  const client = await openClient();
  await Promise.all(names.map((name) => client.queue(name)));
  return client;
}

test("direct, topic, fanout and default exchanges follow the key, CC and BCC, and name each queue once", async () => {
  const { bind, routed } = await withQueues("a", "b", "c");
  for (const name of ["a", "b", "c"]) {
    await Promise.all([
      bind("amq.direct", name, name),
      bind("amq.topic", name, `${name}.#`),
      bind("amq.fanout", name),
    ]);
  }
  await bind("amq.topic", "a", "*");
  expect(routed("amq.fanout", "any")).toEqual(["a", "b", "c"]);
  expect(routed("amq.topic", "b")).toEqual(["a", "b"]);
  for (const exchange of ["", "amq.direct", "amq.topic"]) {
    expect(routed(exchange, "a")).toEqual(["a"]);
    expect(routed(exchange, "no.such")).toEqual([]);
    expect(routed(exchange, "a", { CC: ["b", "a", 7], BCC: ["c"] })).toEqual(["a", "b", "c"]);
  }
});

test("a headers exchange has all, any and their forms with x", async () => {
  const conditions = {
    all: { a: 1, b: "two", "x-skipped": 1 },
    any: { "x-match": "any", a: 1, b: "two", "x-c": 3 },
    allWithX: { "x-match": "all-with-x", a: 1, "x-c": 3 },
    anyWithX: { "x-match": "any-with-x", "x-c": 3 },
    present: { b: null },
    always: {},
    never: { "x-match": "any" },
  };
  const { bind, unbind, routed, session } = await withQueues(...Object.keys(conditions));
  for (const [name, condition] of Object.entries(conditions)) await bind("amq.headers", name, "", condition);
  const to = (headers) => routed("amq.headers", "", headers).filter((name) => name !== "always");
  expect(routed("amq.headers", "")).toEqual(["always"]);
  expect(to({ a: 1, b: "two" })).toEqual(["all", "any", "present"]);
  expect(to({ a: "1", b: 2 })).toEqual(["present"]);
  expect(to({ "x-c": 3 })).toEqual(["anyWithX"]);
  expect(to({ a: 1, "x-c": 3 })).toEqual(["allWithX", "any", "anyWithX"]);
  expect(to(new Map([["a", { type: "byte", value: 1 }]]))).toEqual(["any"]);
  expect(to(new Map([["a", { type: "double", value: 1 }]]))).toEqual([]);
  await unbind("amq.headers", "all", "", conditions.all);
  expect(to({ a: 1, b: "two" })).toEqual(["any", "present"]);
  expect([session.readsHeaders("amq.headers"), session.readsHeaders("amq.topic")]).toEqual([true, false]);
  await expect(bind("amq.headers", "all", "", { "x-match": "some" })).rejects.toThrow(
    'Invalid x-match field value <<"some">>; expected all, any, all-with-x, or any-with-x',
  );
});

test("cycles of exchanges and of alternates end, and an alternate serves only when no binding matches", async () => {
  const client = await withQueues("q", "spare");
  const { exchange, link, bind, routed, session } = client;
  await exchange("a", "direct", { "alternate-exchange": "b" });
  await exchange("b", "direct", { "alternate-exchange": "a" });
  await exchange("dead-end", "fanout", { "alternate-exchange": "missing" });
  await Promise.all([
    link("a", "b", "k"),
    link("b", "a", "k"),
    link("a", "a", "k"),
    link("a", "dead-end", "end"),
  ]);
  await Promise.all([
    bind("a", "q", "k"),
    bind("b", "q", "k"),
    bind("b", "spare", "other"),
    bind("b", "spare", "end"),
  ]);
  expect(["k", "other", "end", "none"].map((key) => routed("a", key))).toEqual([["q"], ["spare"], [], []]);

  expect(session.readsHeaders("b")).toBe(false);
  await exchange("missing", "headers");
  expect(session.readsHeaders("b")).toBe(true);
  await bind("a", "q", "other");
  expect(routed("a", "other")).toEqual(["q"]);
  await client.broker.queues.delete(session.queue("q"));
  expect(routed("a", "other")).toEqual(["spare"]);
});

test("the same queues are the same object until the version changes", async () => {
  const { bind, queue, session, model } = await withQueues("a", "b");
  await Promise.all([
    bind("amq.topic", "a", "#"),
    bind("amq.topic", "b", "#"),
    bind("amq.match", "b"),
    bind("amq.match", "a"),
  ]);
  const targets = session.route("amq.topic", "one");
  expect(session.route("amq.topic", "two")).toBe(targets);
  expect(session.route("amq.match", "", new Map())).toBe(targets);
  expect(session.route("", "c").queues).toEqual([]);
  const { version } = model;
  await queue("c");
  expect(model.version).toBeGreaterThan(version);
  expect(session.route("", "c").queues).toHaveLength(1);
});

test("an exchange with 10,000 bindings routes each key to its queue, and loses them all with the queues", async () => {
  const client = await withQueues("q0", "q1", "q2");
  const numbers = Array.from({ length: 10_000 }, (_, at) => at);
  await Promise.all(numbers.map((at) => client.bind("amq.topic", `q${at % 3}`, `#.device.${at}.*`)));
  expect(
    numbers.filter((at) => `${client.routed("amq.topic", `eu.device.${at}.up`)}` !== `q${at % 3}`),
  ).toEqual([]);
  for (const name of ["q0", "q1", "q2"]) await client.deleteQueue(name);
  expect([...client.model.topology.bindingsFrom.keys()]).toEqual([]);
});
