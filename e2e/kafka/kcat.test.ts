import { expect, test } from "vitest";
import { kcat, kcatConsume } from "./clients/kcat";
import { CASES, expectStored, LINES, startNodeWithCases } from "./fixtures";

const node = await startNodeWithCases();

test.each(CASES)("$codec on $engine with acks=$acks", async ({ topic, codec, acks }) => {
  await kcat(node, ["-P", "-t", topic, "-K", " ", "-z", codec, "-X", `acks=${acks}`], LINES);
  await expectStored(node, topic, codec);
  expect(await kcatConsume(node, topic, ["-K", " "])).toEqual(LINES);
});

test("with no options, producing creates the topic, and it is listed and read", async () => {
  await kcat(node, ["-P", "-t", "fresh"], ["a", "b", "c"]);
  expect(await kcat(node, ["-L"])).toContain('  topic "fresh" with 1 partitions:');
  expect(await kcat(node, ["-C", "-t", "fresh", "-e"])).toEqual(["a", "b", "c"]);
  expect(await kcatConsume(node, "fresh", ["-o", "-1"])).toEqual(["c"]);
  expect(await kcat(node, ["-Q", "-t", "fresh:0:1"])).toEqual(["fresh [0] offset 0"]);
});

test("an idempotent producer's headers and null value reach the API, and the API's reach kcat", async () => {
  const args = ["-P", "-t", "mixed", "-K", ":", "-Z", "-H", "tag=red", "-X", "enable.idempotence=true"];
  await kcat(node, args, ["gone:"]);
  await node.api("POST", "/topics/mixed/messages", { messages: [{ key: "k", value: "é", tag: "blue" }] });
  expect((await node.api("GET", "/topics/mixed/messages?tag=red")).items).toMatchObject([
    { key: "gone", value: null },
  ]);
  expect(await kcatConsume(node, "mixed", ["-Z", "-f", "%k %s %h\n"])).toEqual([
    "gone NULL tag=red",
    "k é tag=blue",
  ]);
});

test("a consumer steps over the offsets that a crash took from a memory span", async () => {
  await node.api("POST", "/topics", { name: "gap", storage: "segment" });
  await kcat(node, ["-P", "-t", "gap"], ["kept"]);
  await node.api("PUT", "/topics/gap/storage", { engine: "memory" });
  await kcat(node, ["-P", "-t", "gap"], ["lost"]);
  await node.kill();
  await node.restart();
  expect(await kcatConsume(node, "gap")).toEqual(["kept"]);
  await kcat(node, ["-P", "-t", "gap"], ["new"]);
  expect(await kcatConsume(node, "gap")).toEqual(["kept", "new"]);
});
