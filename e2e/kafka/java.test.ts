import { expect, test } from "vitest";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { buildBatch, rebuildBatch } from "../../engine/records/build-batch";
import { COMPRESSIONS } from "../../engine/records/compression";
import { installJavaClient } from "./clients/java";
import { kcatConsume } from "./clients/kcat";
import { CASES, expectStored, highWatermarkOf, LINES, RECORDS, startNodeWithCases } from "./fixtures";

const java = await installJavaClient();
const node = await startNodeWithCases();
const SLOW = { timeout: 180_000 };

test("every codec and acks setting on every engine", SLOW, async () => {
  const targets = CASES.map(({ topic, codec, acks }) => `${topic}:${codec}:${acks}`);
  await java(node, ["produce", `${RECORDS.length}`, ...targets]).lines;
  for (const { topic, codec } of CASES) await expectStored(node, topic, codec);
  const lines = await java(node, ["consume", ...CASES.map(({ topic }) => topic)]).lines;
  for (const { topic } of CASES) {
    expect(lines.filter((line) => line.startsWith(`${topic} `))).toEqual(
      LINES.map((line) => `${topic} ${line}`),
    );
  }
});

test("Java and kcat read the batches that compaction rebuilds, in every codec", SLOW, async () => {
  const client = connectRawClient(node.kafkaPort);
  const records = RECORDS.map(({ key, value }) => ({
    key: Buffer.from(key),
    value: Buffer.from(value),
    headers: [],
    timestamp: 1,
  }));
  await node.api("POST", "/topics", { name: "rebuilt" });
  for (const compression of COMPRESSIONS) {
    const batch = await rebuildBatch(
      buildBatch(records, { compression }),
      records.map((_, offset) => ({ offset })),
    );
    await client.produce("rebuilt", batch);
  }
  client.socket.end();
  const expected = COMPRESSIONS.flatMap(() => LINES);
  expect(await java(node, ["consume", "rebuilt"]).lines).toEqual(expected.map((line) => `rebuilt ${line}`));
  expect(await kcatConsume(node, "rebuilt", ["-K", " "])).toEqual(expected);
});

test("the admin client creates, describes, looks up offsets and deletes", SLOW, async () => {
  expect(await java(node, ["admin"]).lines).toEqual([
    "engine kv",
    "by id made",
    "partitions 2",
    "listed true",
    "nodes 1",
    ...[0, 1, 1, 3].map((offset) => `offset ${offset}`),
    expect.stringMatching(/TopicExistsException/),
    expect.stringMatching(/InvalidConfigurationException: .*colour/),
    "listed false",
  ]);
});

/** Runs each step while a producer and a consumer stream, and expects every number once and in order. */
async function expectUnbrokenStream(topic, steps) {
  await node.api("POST", "/topics", { name: topic, storage: "segment" });
  const { child, lines } = java(node, ["stream", topic]);
  async function moreTraffic() {
    const before = await highWatermarkOf(node, topic);
    await Promise.race([
      lines,
      expect.poll(() => highWatermarkOf(node, topic), { timeout: 60_000 }).toBeGreaterThan(before + 500),
    ]);
  }
  for (const step of steps) {
    await moreTraffic();
    await step();
  }
  await moreTraffic();
  child.stdin.end("stop\n");
  const received = await lines;
  const sent = Number(received.pop().replace("sent ", ""));
  expect(received.filter((line, offset) => line !== `${offset} ${offset}`).slice(0, 5)).toEqual([]);
  expect([received.length, await highWatermarkOf(node, topic)]).toEqual([sent, sent]);
}

const switchTo = (topic, engine) => () => node.api("PUT", `/topics/${topic}/storage`, { engine });

test("no client notices storage switching in all six directions", SLOW, async () => {
  const engines = ["kv", "memory", "segment", "memory", "kv", "segment"];
  await expectUnbrokenStream(
    "switched",
    engines.map((engine) => switchTo("switched", engine)),
  );
  const { spans } = (await node.api("GET", "/topics/switched")).partitions[0];
  expect(spans.map(({ engine }) => engine)).toEqual(["segment", ...engines]);
});

test("a stream survives kill -9 and a clean restart with nothing lost or repeated", SLOW, async () => {
  const crash = () => node.kill().then(() => node.restart());
  await expectUnbrokenStream("crashed", [crash, switchTo("crashed", "kv"), crash, () => node.restart()]);
});
