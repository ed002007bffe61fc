import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Topic } from "../topics/types";
import { bucketOf, Meter } from "./meter";
import { Metrics } from "./metrics";
import { formatFamily, trafficFamilies } from "./prometheus";
import { WINDOW_SECONDS } from "./rate-table";
import { MAX_HISTORIES } from "./topic-histories";

const START = 1_800_000_000;

const topicOf = (id: number, name = `topic-${id}`) =>
  ({ id, name, namespace: "default", deleted: false }) as Topic;

function setUp() {
  const metrics = new Metrics(START);
  let second = START;
  return {
    metrics,
    write: (topic: Topic, messages = 1) =>
      metrics.onCommitted(topic, "kv", "kafka", messages, 100 * messages, 2),
    tick(count = 1) {
      for (let i = 0; i < count; i++) metrics.closeSecond(++second);
    },
  };
}

test("a message comes in once however many get it, and hidden topics count in the totals only", () => {
  const { metrics, tick } = setUp();
  const [first, second, hidden] = [topicOf(1), topicOf(2), { ...topicOf(3), namespace: "hidden:a" }];
  metrics.onCommitted(first, "kv", "amqp", 1, 100, 2);
  metrics.onCommitted(second, "kv", "amqp", 1, 100, 2, true);
  metrics.onCommitted(hidden, "kv", "amqp", 10, 100, 2);
  metrics.onCommitted(hidden, "kv", "mqtt", 100, 100, 2);
  metrics.onDelivered(hidden, "kv", "mqtt", 100, 100);
  tick();
  expect(metrics.latest()).toMatchObject({ messagesIn: 11, messagesOut: 100 });
  expect(metrics.rates.ratesOf(second.id).messagesIn).toBeGreaterThan(0);
  expect(metrics.rates.ratesOf(hidden.id)).toMatchObject({ messagesIn: 0, messagesOut: 0 });
});

test("a latency quantile is within a bucket's width of the true one", () => {
  const latencies = fc.array(fc.double({ min: 0.02, max: 60_000, noNaN: true }), {
    minLength: 1,
    maxLength: 300,
  });
  fc.assert(
    fc.property(latencies, (all) => {
      const meter = new Meter();
      for (const latency of all) meter.countIn(1, 1, latency, bucketOf(latency));
      const sorted = all.toSorted((a, b) => a - b);
      for (const quantile of [0.5, 0.99]) {
        const estimate = meter.latencyAt(quantile);
        expect(Math.abs(Math.log2(estimate / sorted[Math.ceil(quantile * all.length) - 1]))).toBeLessThan(
          0.2501,
        );
      }
    }),
    { seed: 1 },
  );
});

test("latencies off the scale land in the end buckets", () => {
  expect([0, -1, Number.NaN, 1e12].map(bucketOf)).toEqual([0, 0, 0, 87]);
});

describe("the node's history", () => {
  test("splits a second's traffic by engine and by protocol", () => {
    const { metrics, tick } = setUp();
    metrics.onCommitted(topicOf(1), "kv", "kafka", 10, 1000, 1);
    metrics.onCommitted(topicOf(2), "segment", "http", 5, 700, 8);
    metrics.onDelivered(topicOf(2), "segment", "kafka", 3, 300);
    tick();
    expect(metrics.latest()).toMatchObject({
      time: (START + 1) * 1000,
      messagesIn: 15,
      bytesOut: 300,
      byEngine: {
        kv: { messagesIn: 10 },
        segment: { bytesIn: 700 },
        memory: { messagesIn: 0, ackP99Ms: null },
      },
      byProtocol: { kafka: { messagesIn: 10, messagesOut: 3 }, http: { messagesIn: 5, messagesOut: 0 } },
    });
  });

  test("averages into coarser points, and keeps a fixed number of each", () => {
    const { metrics, write, tick } = setUp();
    for (let second = 0; second < 4000; second++) {
      if (second % 2 === 0) write(topicOf(1), 10);
      tick();
    }
    expect(metrics.nodePoints("5m").map(({ time }) => time / 1000 - START)).toEqual(
      Array.from({ length: 300 }, (_, i) => 3701 + i),
    );
    expect(metrics.nodePoints("1h").map(({ messagesIn }) => messagesIn)).toEqual(Array(360).fill(5));
    expect(metrics.nodePoints("24h").at(-1)).toMatchObject({ messagesIn: 5, time: (START + 4000) * 1000 });
  });

  test("spreads what came while the thread was held up over that time", () => {
    const { metrics, write } = setUp();
    write(topicOf(1), 300);
    metrics.closeSecond(START + 3, 3);
    expect(metrics.latest().messagesIn).toBe(100);
  });
});

describe("topics", () => {
  test("a rate covers the window, then falls to nothing", () => {
    const { metrics, write, tick } = setUp();
    write(topicOf(7), 10 * WINDOW_SECONDS);
    tick(WINDOW_SECONDS);
    expect(metrics.rates.ratesOf(7)).toEqual({ messagesIn: 10, bytesIn: 1000, messagesOut: 0, bytesOut: 0 });
    expect(metrics.rates.ranking()).toEqual([7]);
    tick();
    expect(metrics.rates.ratesOf(7).messagesIn).toBe(0);
    expect(metrics.rates.ranking()).toEqual([]);
  });

  test("ten thousand active topics each have their exact rate", () => {
    const { metrics, write, tick } = setUp();
    const ids = Array.from({ length: 10_000 }, (_, id) => id);
    for (const id of ids) write(topicOf(id), WINDOW_SECONDS * (id + 1));
    tick();
    expect(ids.filter((id) => metrics.rates.ratesOf(id).messagesIn !== id + 1)).toEqual([]);
    expect(metrics.rates.ranking()).toEqual(ids.toReversed());
  });

  test("an even flood of quiet topics still leaves some to list", () => {
    const { metrics, write, tick } = setUp();
    tick();
    for (let id = 0; id < 200_000; id++) write(topicOf(id, ""));
    expect(metrics.rates.ranking().length).toBeGreaterThan(100);
  });

  test("among a million that all get writes, latecomers that are busy rank first and get a history", () => {
    const { metrics, write, tick } = setUp();
    const busy = Array.from({ length: 10 }, (_, rank) => topicOf(2_000_000 + 37 * rank));
    for (let second = 0; second < 15; second++) {
      for (let i = 0; i < 200_000; i++) {
        write(topicOf((second * 200_000 + i) % 1_000_000, ""));
        if (second < 2 || i % 2000 !== 0) continue;
        for (const [rank, topic] of busy.entries()) for (let n = rank; n < 10; n++) write(topic);
      }
      tick();
    }
    expect(metrics.rates.ranking().slice(0, 10)).toEqual(busy.map(({ id }) => id));
    expect(busy.map(({ id }) => metrics.rates.ratesOf(id).messagesIn)).toEqual(
      busy.map((_, rank) => 100 * (10 - rank)),
    );
    expect(busy.filter((topic) => !metrics.histories.find(topic))).toEqual([]);
    expect([...metrics.histories.all()]).toHaveLength(MAX_HISTORIES);
  });

  test("a topic on screen gets a history once it has traffic, however busy the others are", () => {
    const { metrics, write, tick } = setUp();
    const watched = topicOf(5000);
    for (let second = 0; second < 4; second++) {
      for (let id = 0; id <= MAX_HISTORIES; id++) write(topicOf(id), 1000);
      if (second > 0) write(watched, 3);
      tick();
      metrics.latestOf(watched);
      expect(metrics.histories.find(watched) !== undefined).toBe(second > 0);
    }
    expect(metrics.latestOf(watched)).toMatchObject({ messagesIn: 3, ackP50Ms: expect.any(Number) });
  });

  test("a deleted topic leaves nothing behind, even when a late ack follows", () => {
    const { metrics, write, tick } = setUp();
    write(topicOf(1));
    metrics.onTopicDeleted(topicOf(1));
    write({ ...topicOf(1), deleted: true });
    tick();
    expect(metrics.rates.ranking()).toEqual([]);
    expect([...metrics.histories.all()]).toEqual([]);
  });
});

describe("Prometheus text", () => {
  const linesOf = (metrics: Metrics) => trafficFamilies(metrics).map(formatFamily).join("").split("\n");

  test("counts closed seconds and the running one, and keeps a name as text", () => {
    const { metrics, write, tick } = setUp();
    const topic = topicOf(1, 'a"b\\c\nd');
    write(topic, 2);
    tick();
    write(topic, 3);
    expect(linesOf(metrics)).toEqual(
      expect.arrayContaining([
        'braidmq_messages_in_total{engine="kv",protocol="kafka"} 5',
        'braidmq_topic_messages_in_total{topic="a\\"b\\\\c\\nd"} 5',
        'braidmq_ack_latency_seconds_bucket{engine="kv",protocol="kafka",le="0.001"} 0',
        'braidmq_ack_latency_seconds_bucket{engine="kv",protocol="kafka",le="0.002"} 2',
        'braidmq_ack_latency_seconds_bucket{engine="kv",protocol="kafka",le="+Inf"} 2',
        'braidmq_ack_latency_seconds_sum{engine="kv",protocol="kafka"} 0.004',
      ]),
    );
  });

  test("has no more series for more topics", () => {
    const lineCounts = [1000, 10_000].map((count) => {
      const { metrics, write } = setUp();
      for (let id = 0; id < count; id++) write(topicOf(id));
      return linesOf(metrics).length;
    });
    expect(lineCounts[1]).toBe(lineCounts[0]);
  });
});
