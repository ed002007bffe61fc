import { expect, test } from "vitest";
import { DISK_RATE } from "../scenarios/disk";
import { rank } from "./ranking";
import { rankingTable } from "./render";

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
    { own: { workload: "failing" } },
    {
      own: { workload: "paced" },
      equal: { peer: { subject: "fast" }, ratio: 0.25 },
      nearestLimit: undefined,
    },
    {
      equal: { peer: { subject: "fast" }, ratio: 2 },
      lessDurable: { peer: { subject: "careless" }, ratio: 0.1 },
      nearestLimit: { name: "disk", share: 0.4 },
    },
    { own: { workload: "alone" }, equal: undefined },
  ]);
});

test("a synced cell's row also shows what a peer does without syncing", () => {
  const results = [
    result("synced job", "peer", { ...rate(50), messagesPerCpuSecond: 25 }),
    result("interval job", "peer", rate(400)),
    result("synced job (kv)", "braidmq", {
      ...rate(100),
      messagesPerCpuSecond: 100,
      generatorCpuPercent: 30,
    }),
  ].map((each) => ({ ...each, verdicts: [] }));
  expect(rankingTable(rank(results, [])).split("\n")[2]).toBe(
    "| s | synced job (kv) | 100 msg/s | peer 50 | 2× | 4× | peer 400 (0.25×) | generator 30% |  |",
  );
});
