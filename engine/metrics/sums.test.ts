import { expect, test } from "vitest";
import { sumHistories, sumPoints, sumSparklines } from "./sums";

const point = (second, messagesIn, ackP99Ms = null) => ({
  time: second * 1000,
  messagesIn,
  messagesOut: 0,
  bytesIn: 0,
  bytesOut: 0,
  ackP50Ms: null,
  ackP99Ms,
});
const sum = (range, ...histories) =>
  sumHistories(range, histories, sumPoints).map(({ time, messagesIn }) => [time / 1000, messagesIn]);

test("rates add up, and a latency is the slowest node's", () => {
  expect(sumPoints([point(1, 0.1, 2), point(1, 0.2, 5), point(1, 0)])).toEqual(point(1, 0.3, 5));
});

test("a node that was held up or is behind makes no dip, and one that started late counts from then", () => {
  const steady = [1, 2, 3, 4].map((second) => point(second, 1));
  expect(sum("5m", steady, [point(1, 10), point(3, 20)], [point(4, 100)], [])).toEqual([
    [1, 11],
    [2, 21],
    [3, 21],
    [4, 121],
  ]);
});

test("a node adds nothing while it is down", () => {
  const steady = [10, 20, 30, 40].map((second) => point(second, 1));
  expect(sum("1h", steady, [point(10, 10), point(40, 20)]).map(([, rate]) => rate)).toEqual([11, 1, 1, 21]);
});

test("the open intervals of a longer range are one point", () => {
  expect(sum("1h", [point(10, 1), point(13, 2)], [point(10, 10), point(14, 20)])).toEqual([
    [10, 11],
    [14, 22],
  ]);
  expect(sum("1h", [], [])).toEqual([]);
});

test("sparklines line up at their ends", () => {
  expect(sumSparklines([[1, 2, 3], [10], []])).toEqual([1, 2, 13]);
});
