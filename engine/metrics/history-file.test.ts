import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { silentLogger } from "../common/logger";
import { temporaryFolder } from "../testing/broker";
import { HISTORY_FILE, HistoryFile } from "./history-file";
import { Metrics } from "./metrics";
import { METRICS_RANGES } from "./ranges";
import { MAX_LAG_TIMELINES, MAX_TOPIC_TIMELINES, Shelves } from "./shelves";
import { MAX_HISTORIES } from "./topic-histories";

const DAY = 86_400;
/** Recent, since what is older than 30 days is not loaded; and round in every range's step. */
const START = Math.floor(Date.now() / 1000 / DAY) * DAY;
const topicOf = (id) => ({ id, createdAt: 1, name: `t${id}`, namespace: "default", deleted: false });
const TOPIC = topicOf(7);

function run(dataDir, startSecond, isDiskFull = () => false) {
  const metrics = new Metrics(startSecond);
  const logger = { ...silentLogger, warn: vi.fn() };
  const file = new HistoryFile(metrics.shelves, { dataDir, logger, isDiskFull });
  let second = startSecond;
  return {
    metrics,
    file,
    logger,
    path: join(dataDir, HISTORY_FILE),
    flow(seconds, perSecond, topics = [TOPIC]) {
      for (let count = 0; count < seconds; count++) {
        for (const topic of topics) metrics.onCommitted(topic, "kv", "kafka", perSecond, 100, 2);
        metrics.closeSecond(++second);
      }
    },
  };
}

const ratesOf = (points) => points.map(({ time, messagesIn }) => [time / 1000 - START, messagesIn]);

test("after a crash the history goes on from its last save, with no points for the downtime", async () => {
  const dataDir = temporaryFolder();
  const first = run(dataDir, START);
  first.flow(1, 10);
  await first.file.save();
  first.flow(1, 20);
  await first.file.save();
  first.flow(1, 999);

  const second = run(dataDir, START + 60);
  // Before the file is loaded.
  second.flow(1, 30);
  await second.file.loaded;
  expect(ratesOf(second.metrics.nodePoints("5m"))).toEqual([
    [0, 0],
    [1, 10],
    [2, 20],
    [60, 0],
    [61, 30],
  ]);
  expect(ratesOf(second.metrics.histories.points(TOPIC, "5m"))).toEqual([
    [1, 10],
    [2, 20],
    [61, 30],
  ]);
  expect(ratesOf(second.metrics.histories.points(TOPIC, "30d"))).toEqual([[61, 20]]);

  await second.file.close();
  const third = run(dataDir, START + 2 * DAY);
  await third.file.loaded;
  expect(third.metrics.histories.points(TOPIC, "24h")).toEqual([]);
  expect(ratesOf(third.metrics.histories.points(TOPIC, "7d"))).toEqual([[61, 20]]);
  expect(third.logger.warn).not.toHaveBeenCalled();
});

test("a topic that is quiet after a restart shows zeros, and one that was deleted leaves nothing", async () => {
  const dataDir = temporaryFolder();
  const first = run(dataDir, START);
  first.flow(1, 5, [TOPIC, topicOf(8), topicOf(9)]);
  await first.file.save();
  first.metrics.onTopicDeleted(topicOf(8));
  await first.file.close();

  const second = run(dataDir, START + 9);
  await second.file.loaded;
  expect(second.metrics.shelves.topics.timelines.size).toBe(2);
  second.metrics.histories.resume({
    findById: (id) => (id === 7 ? TOPIC : { ...topicOf(id), createdAt: 2 }),
  });
  second.flow(1, 0, []);
  expect(second.metrics.shelves.topics.timelines.size).toBe(1);
  expect(ratesOf(second.metrics.histories.points(TOPIC, "5m"))).toEqual([
    [1, 5],
    [10, 0],
  ]);
});

test("the file stays within a fixed size however long the node runs, and holds what memory does", async () => {
  const dataDir = temporaryFolder();
  const shelves = new Shelves();
  const options = { dataDir, logger: silentLogger, isDiskFull: () => false };
  const file = new HistoryFile(shelves, options);
  const timeline = shelves.lags.open("group:g", 0);
  const sizes = [];
  for (let hour = 1; hour <= 40 * 24; hour++) {
    timeline.add(START + 3600 * (hour - 40 * 24), 3600, [hour, 1, 1]);
    if (hour % 24 > 0) continue;
    await file.save();
    sizes.push(statSync(join(dataDir, HISTORY_FILE)).size);
  }
  expect(Math.max(...sizes)).toBeLessThan(3 * timeline.words.byteLength);
  const again = new Shelves();
  await new HistoryFile(again, options).loaded;
  for (const range of METRICS_RANGES)
    expect(again.lags.timelines.get("group:g").points(range, START)).toEqual(timeline.points(range, START));
  const month = timeline.points("30d", START);
  expect([month.length, month[0].values[0], month[0].values[1]]).toEqual([60, 10 * 24 + 12, 12]);
});

test("damage costs only the points that it touches, and makes up none", async () => {
  const dataDir = temporaryFolder();
  const first = run(dataDir, START);
  for (let save = 0; save < 4; save++) {
    first.flow(5, 10);
    await first.file.save();
  }
  const whole = readFileSync(first.path);
  const place = fc.nat({ max: whole.length - 1 });
  await fc.assert(
    fc.asyncProperty(place, fc.boolean(), async (at, isCut) => {
      const bytes = Buffer.from(whole);
      bytes[at] ^= 0x10;
      writeFileSync(first.path, isCut ? whole.subarray(0, at) : bytes);
      const next = run(dataDir, START + 30);
      await next.file.loaded;
      const points = next.metrics
        .nodePoints("5m")
        .filter(({ time }) => time > START * 1000)
        .slice(0, -1);
      expect(first.metrics.nodePoints("5m")).toEqual(expect.arrayContaining(points));
      if (isCut) return;
      expect(points.length).toBeGreaterThanOrEqual(15);
      expect(next.logger.warn).toHaveBeenCalledOnce();
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a file that is deleted, in the way or on a full disk is whole again after the next save that works", async () => {
  const dataDir = temporaryFolder();
  let isFull = true;
  const first = run(dataDir, START, () => isFull);
  first.flow(20, 1);
  await first.file.save();
  expect(statSync(first.path, { throwIfNoEntry: false })).toBeUndefined();
  isFull = false;
  mkdirSync(first.path);
  await first.file.save();
  expect(first.logger.warn).toHaveBeenCalledOnce();
  for (const _ of ["the folder", "the file"]) {
    rmSync(first.path, { recursive: true });
    first.flow(1, 2);
    await first.file.save();
  }
  const second = run(dataDir, START + 23);
  await second.file.loaded;
  expect(second.metrics.histories.points(TOPIC, "5m")).toEqual(first.metrics.histories.points(TOPIC, "5m"));
});

test("a record of the first format still loads", async () => {
  const dataDir = temporaryFolder();
  writeFileSync(
    join(dataDir, HISTORY_FILE),
    Buffer.from(
      "42524d48156b30482c0000000103070067726f75703a670100d2496b0000a0400000e0400000004100001041",
      "hex",
    ),
  );
  const clock = vi.spyOn(Date, "now").mockReturnValue(1_800_000_000_000);
  onTestFinished(() => clock.mockRestore());
  const { file, metrics } = run(dataDir, 1_800_000_000);
  await file.loaded;
  expect(metrics.shelves.lags.timelines.get("group:g").points("1h", 1_800_000_000)).toEqual([
    { time: 1_800_000_000_000, seconds: 5, values: new Float32Array([7, 8, 9]) },
  ]);
});

test("a flood of short-lived topics fills no more than the shelf, and does not push out a long history", () => {
  const { metrics, flow } = run(temporaryFolder(), START);
  flow(1000, 1);
  const crowd = Array.from({ length: MAX_HISTORIES }, (_, at) => topicOf(100 + at));
  for (let second = 0; second < MAX_TOPIC_TIMELINES; second++) {
    metrics.onCommitted(topicOf(1000 + second), "kv", "kafka", 1e6, 100, 2);
    flow(1, 1, second < 5 ? crowd : []);
  }
  expect(metrics.histories.find(TOPIC)).toBeUndefined();
  expect(metrics.shelves.topics.timelines.size).toBeLessThanOrEqual(MAX_TOPIC_TIMELINES);
  expect(metrics.histories.points(TOPIC, "1h").filter(({ messagesIn }) => messagesIn === 1)).toHaveLength(
    100,
  );
});

test("consumers past the limit get no history until others have gone quiet", () => {
  const { lags } = new Shelves();
  const opened = Array.from({ length: MAX_LAG_TIMELINES + 500 }, (_, at) => lags.open(`${at}`, START));
  expect(opened.filter(Boolean)).toHaveLength(MAX_LAG_TIMELINES);
  expect(lags.open("later", START + 61)).toBeDefined();
});
