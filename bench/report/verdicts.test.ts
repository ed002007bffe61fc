import { expect, test } from "vitest";
import { judge } from "./verdicts";

const twiceKafka = { metric: "messagesPerSecond", relation: "≥", value: 2, times: { subject: "kafka" } };
const quick = { metric: "p99Ms", relation: "<", value: 5 };
const id = { scenario: "produce", workload: "small" };
const kafka = { ...id, subject: "kafka", messagesPerSecond: 100 };
const otherKafka = { ...kafka, workload: "large", messagesPerSecond: 1 };

test.each([
  ["met", { messagesPerSecond: 200, p99Ms: 5 }, [otherKafka, kafka]],
  ["met", { messagesPerSecond: 199, p99Ms: 4 }, []],
  ["missed", { messagesPerSecond: 199, p99Ms: 5 }, [otherKafka, kafka]],
  ["unjudged", { messagesPerSecond: 200, p99Ms: 5 }, [otherKafka]],
  ["unjudged", { messagesPerSecond: 200, p99Ms: 5 }, [{ ...kafka, messagesPerSecond: 0 }]],
  ["unjudged", { error: "broken" }, [kafka]],
])("a target with two ways to meet it is %s for %o", (outcome, figures, others) => {
  const targets = [{ workload: /small/, anyOf: [twiceKafka, quick] }];
  const { verdicts } = judge({ ...id, subject: "braidmq", ...figures }, targets, others);
  expect(verdicts.map((verdict) => verdict.outcome)).toEqual([outcome]);
});

test("a peer is not judged", () => {
  expect(judge(kafka, [{ workload: /./, anyOf: [quick] }], []).verdicts).toEqual([]);
});
