import { showBody } from "../show";

const PATTERNS = "a.b.c a.*.c a.# #.c # * *.* a.#.c #.#.c *.#.* #.b.# a..c a* a.#b".split(" ").concat("");
const KEYS = "a a.b a.c a.b.c a.b.b.c a..c b c . a. a* a.#b *".split(" ").concat("");

/** Notes the bodies alone, where the rest would only repeat itself. */
async function noteBodies(ch, queue, label, note) {
  const bodies = [];
  for (;;) {
    const got = await ch.ask("BasicGet", { queue, noAck: true });
    if (!got.bodies) return note(label, bodies.join());
    bodies.push(showBody(Buffer.concat(got.bodies)));
  }
}

export const routing = {
  async "direct and fanout"(ch, { direct, fanout, a, b }) {
    await ch.exchange(direct, "direct");
    await ch.exchange(fanout, "fanout");
    for (const queue of [a, b]) {
      await ch.declare(queue);
      await ch.bind(queue, direct, "both");
      await ch.bind(queue, fanout, queue);
    }
    await ch.bind(a, direct, "");
    await ch.bind(b, direct, "#");
    await ch.bind(b, direct, "clé.日本");
    for (const key of ["both", "", "Both", "clé.日本"])
      await ch.publish(direct, key, "d", { mandatory: true });
    await ch.publish(fanout, "anything", "f");
    await ch.drain(a, b);
  },

  async "topic patterns"(ch, { x, q }, { note }) {
    await ch.exchange(x, "topic");
    for (const [index, pattern] of PATTERNS.entries()) {
      await ch.declare(q + index);
      await ch.bind(q + index, x, pattern);
    }
    for (const key of KEYS) await ch.publish(x, key, key);
    for (const [index, pattern] of PATTERNS.entries())
      await noteBodies(ch, q + index, `"${pattern}" matches`, note);
  },

  async "several matching patterns give one copy"(ch, { x, q }) {
    await ch.exchange(x, "topic");
    await ch.declare(q);
    for (const pattern of ["#", "a.*", "#.#", "a.b"]) await ch.bind(q, x, pattern);
    await ch.publish(x, "a.b", "once");
    await ch.call("QueueUnbind", { queue: q, exchange: x, routingKey: "#" });
    await ch.call("QueueUnbind", { queue: q, exchange: x, routingKey: "#.#" });
    await ch.publish(x, "b", "no more", { mandatory: true });
    await ch.drain(q);
  },

  async "headers exchanges"(ch, { x, q }, { note }) {
    const bindings = [
      { a: 1, b: "two" },
      ...["all", "any", "all-with-x", "any-with-x"].map((mode) => ({ "x-match": mode, a: 1, "x-c": 3 })),
      { "x-match": "any", a: 1, b: "two" },
      { "x-match": "all" },
      { "x-match": "any" },
      { a: null },
      { b: { nested: [1, "two"] } },
    ];
    const messages = {
      none: undefined,
      a: { a: 1 },
      wide: { a: { "!": "int64", value: 1 } },
      double: { a: { "!": "double", value: 1 } },
      text: { a: "1" },
      void: { a: null },
      b: { b: "two" },
      bytes: { b: Buffer.from("two") },
      ab: { a: 1, b: "two", more: true },
      c: { "x-c": 3 },
      ac: { a: 1, "x-c": 3 },
      nested: { b: { nested: [1, "two"] } },
    };
    await ch.exchange(x, "headers");
    for (const [index, args] of bindings.entries()) {
      await ch.declare(q + index);
      await ch.bind(q + index, x, "ignored", args);
    }
    await ch.bind(`${q}0`, x, "", { "x-match": "some" });
    await ch.bind(`${q}0`, x, "", { "x-match": 1 });
    for (const [name, headers] of Object.entries(messages)) await ch.publish(x, "", name, { headers });
    for (const [index, args] of bindings.entries()) {
      await noteBodies(ch, q + index, `${JSON.stringify(args)} matches`, note);
    }
  },

  async "exchanges bound in a cycle and a diamond"(ch, { top, left, right, q }) {
    await ch.exchange(top, "topic");
    await ch.exchange(left, "fanout");
    await ch.exchange(right, "direct");
    await ch.declare(q);
    for (const [source, destination] of [
      [top, left],
      [top, right],
      [left, top],
      [top, top],
    ]) {
      await ch.call("ExchangeBind", { source, destination, routingKey: "#" });
    }
    await ch.bind(q, left, "");
    await ch.bind(q, right, "k");
    await ch.publish(top, "k", "once");
    await ch.call("ExchangeUnbind", { source: top, destination: left, routingKey: "#" });
    await ch.publish(top, "other", "unrouted", { mandatory: true });
    await ch.call("ExchangeDelete", { exchange: right });
    await ch.exchange(right, "fanout");
    await ch.bind(q, right, "");
    await ch.publish(top, "k", "its binding went with it", { mandatory: true });
    await ch.drain(q);
  },

  async "alternate exchanges"(ch, { x, second, third, empty, q, rest }) {
    const backedBy = (name) => ({ arguments: { "alternate-exchange": name } });
    await ch.exchange(x, "direct", backedBy(second));
    await ch.publish(x, "k", "the alternate is missing", { mandatory: true });
    await ch.exchange(second, "direct", backedBy(third));
    await ch.exchange(third, "direct", backedBy(x));
    await ch.publish(x, "k", "round the cycle", { mandatory: true });
    await ch.declare(q);
    await ch.declare(rest);
    await ch.bind(q, x, "known");
    for (const key of ["known", "k", "dead end"]) await ch.bind(rest, third, key);
    await ch.exchange(empty, "fanout");
    await ch.call("ExchangeBind", { source: x, destination: empty, routingKey: "dead end" });
    for (const key of ["known", "k", "dead end"]) await ch.publish(x, key, key, { mandatory: true });
    await ch.drain(q, rest);
  },

  async "CC and BCC"(ch, { x, a, b, c }) {
    await ch.exchange(x, "topic");
    for (const queue of [a, b, c]) {
      await ch.declare(queue);
      await ch.bind(queue, x, queue);
    }
    await ch.publish(x, a, "all three", { headers: { CC: [b, a, 5], BCC: [c], kept: 1 } });
    await ch.publish("", "nowhere", "by default", { headers: { BCC: [a, c] }, mandatory: true });
    await ch.publish(x, "nowhere", "returned", { headers: { CC: ["no"], BCC: ["nor"] }, mandatory: true });
    await ch.publish(x, a, "no array", { headers: { CC: b } });
    await ch.publish(x, a, "no array", { headers: { BCC: 1 } });
    await ch.drain(a, b, c);
  },
};
