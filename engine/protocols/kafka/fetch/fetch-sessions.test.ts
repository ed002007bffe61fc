import { expect, onTestFinished, test, vi } from "vitest";
import { ERROR } from "../errors";
import { LongPoll } from "../long-poll";
import { batchOf, startKafka } from "../testing/kafka-fixture";
import { FetchSessions } from "./fetch-sessions";

const from = (offsets, name = "t") => [
  {
    name,
    partitions: Object.entries(offsets).map(([index, fetchOffset]) => ({
      index: Number(index),
      fetchOffset,
      maxBytes: 2 ** 20,
    })),
  },
];
const fromStart = (count) => from(Array(count).fill(0));

/** Returns a function that sends the session's next Fetch, and gives `index:batches` or `index:error` for each answer. */
function sessionOn(client) {
  let sessionId = 0;
  let sessionEpoch = 0;
  return async (request = {}) => {
    const answer = await client.call("Fetch", {
      sessionId,
      sessionEpoch: sessionEpoch++,
      minBytes: 1,
      ...request,
    });
    expect(answer).toMatchObject({ errorCode: 0, sessionId: sessionId || expect.toSatisfy((id) => id > 0) });
    sessionId = answer.sessionId;
    return answer.topics
      .flatMap(({ partitions }) => partitions)
      .map(
        ({ index, errorCode, records }) =>
          `${index}:${errorCode ? `error ${errorCode}` : records.length / batchOf(["a"]).length}`,
      );
  };
}

const append = (client, index) =>
  client.call("Produce", {
    acks: -1,
    topics: [{ name: "t", partitions: [{ index, records: batchOf(["a"]) }] }],
  });

test("among many idle partitions, a fetch looks only at the one that changed", async () => {
  const { broker, client, dial } = await startKafka({ partitions: 2000, storage: "memory" });
  const next = sessionOn(dial());
  expect(await next({ topics: fromStart(2000) })).toHaveLength(2000);
  const lookups = vi.spyOn(broker.topics, "partition");
  expect(await next()).toEqual([]);
  const waiting = next({ maxWaitMs: 25_000 });
  await append(client, 1234);
  expect(await waiting).toEqual(["1234:1"]);
  expect(await next({ topics: from({ 1234: 1 }) })).toEqual([]);
  expect(new Set(lookups.mock.calls.map(([, index]) => index))).toEqual(new Set([1234]));
});

test("partitions take turns when only one fits an answer", async () => {
  const { client } = await startKafka({ partitions: 3, storage: "memory" });
  for (const index of [0, 1, 2]) await append(client, index);
  const next = sessionOn(client);
  expect(await next({ topics: fromStart(3), maxBytes: 1 })).toEqual(["0:1", "1:0", "2:0"]);
  for (const index of [1, 2, 0, 1]) expect(await next({ maxBytes: 1 })).toEqual([`${index}:1`]);
});

test("a session reports a deleted topic until it is made again, and then follows the new one", async () => {
  const { broker, topic, client } = await startKafka();
  const next = sessionOn(client);
  await next({ topics: fromStart(1) });
  await broker.topics.delete(topic);
  for (const _ of [1, 2])
    expect(await next({ maxWaitMs: 25_000 })).toEqual([`0:error ${ERROR.UNKNOWN_TOPIC_OR_PARTITION}`]);
  await broker.topics.create({ name: "t" });
  expect(await next()).toEqual(["0:0"]);
  await append(client, 0);
  expect(await next()).toEqual(["0:1"]);
});

test("a session belongs to its connection, and stops watching when that ends", async () => {
  const { broker, topic, client, dial } = await startKafka();
  const { sessionId } = await client.call("Fetch", { sessionEpoch: 0, topics: fromStart(1) });
  expect((await dial().call("Fetch", { sessionId, sessionEpoch: 1 })).errorCode).toBe(
    ERROR.FETCH_SESSION_ID_NOT_FOUND,
  );
  const unwatch = vi.spyOn(Object.getPrototypeOf(broker.topics.partition(topic, 0)), "unwatch");
  onTestFinished(() => unwatch.mockRestore());
  client.socket.end();
  await client.closed;
  expect(unwatch).toHaveBeenCalledOnce();
});

test("sessions share a limit, and only a stale one gives way", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const sessions = new FetchSessions(10);
  const [first, second] = [new LongPoll(), new LongPoll()];
  const ask = (owner, topics, { id = 0, epoch = 0 } = {}) =>
    sessions.sessionFor({ sessionId: id, sessionEpoch: epoch, topics, forgottenTopics: [] }, owner);
  const old = ask(first, fromStart(6));
  expect(ask(second, fromStart(6))).toBeUndefined();
  expect(ask(second, from([0], "x".repeat(2000)))).toBeUndefined();
  vi.advanceTimersByTime(121_000);
  const young = ask(second, fromStart(6));
  expect(young.weight).toBe(6);
  expect(ask(first, [], old).errorCode).toBe(ERROR.FETCH_SESSION_ID_NOT_FOUND);
  expect(ask(second, fromStart(11), young).errorCode).toBe(ERROR.FETCH_SESSION_ID_NOT_FOUND);
  expect(ask(first, fromStart(10)).weight).toBe(10);
});
