import { expect, test } from "vitest";
import { DISK_RATE } from "../scenarios/disk";
import { rank } from "./ranking";

const result = (workload, subject, figures) => ({ scenario: "s", workload, subject, ...figures });
const rate = (messagesPerSecond) => ({ messagesPerSecond });

test("cells are ranked against the fastest peer that is as durable, worst first", () => {
  const results = [
    { ...DISK_RATE, megabytesPerSecond: 100 },
    result("alone", "braidmq", rate(1)),
    result("synced job", "slow", rate(10)),
    result("synced job", "fast", rate(50)),
    result("synced job", "broken", { error: "no" }),
    result("synced job", "careless", rate(1000)),
    result("synced job (kv)", "braidmq", { ...rate(100), megabytesPerSecond: 40 }),
    result("paced", "fast", { ...rate(5), p99Ms: 1 }),
    result("paced", "braidmq", { ...rate(5), p99Ms: 4, megabytesPerSecond: 40 }),
    result("failing", "braidmq", { error: "no" }),
  ];
  const ranking = [
    { workload: /paced/, by: "p99Ms" },
    { workload: /synced/, lessDurable: ["careless"] },
  ];
  expect(rank(results, [{ name: "s", ranking }])).toMatchObject([
    { workload: "failing", hasFailed: true },
    { workload: "paced", equal: { peer: "fast", ratio: 0.25 }, ofDisk: undefined },
    { equal: { peer: "fast", ratio: 2 }, lessDurable: { peer: "careless", ratio: 0.1 }, ofDisk: 0.4 },
    { workload: "alone", equal: undefined },
  ]);
});
