/** Real clients of all three protocols against a node whose mirror is on a real S3 server. */
import { rmSync } from "node:fs";
import { Kafka, logLevel } from "kafkajs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { startS3Proxy } from "../../engine/mirror/testing/s3-proxy";
import { startS3 } from "../../engine/mirror/testing/s3-server";
import { channelTo, put, range, readyIn, take } from "../amqp/fixtures";
import { Ledger, untilProgress } from "../amqp/ledger";
import { violationsOf } from "../cluster/checker";
import { createTopics, Workload } from "../cluster/workload";
import { kcatConsume } from "../kafka/clients/kcat";
import { connect, numbered, persistent, storedIn, writeOverHttp } from "../mqtt/fixtures";
import { Load } from "../mqtt/load";
import { startNode } from "../support/node";
import { runBraidmq } from "../support/process";

const s3 = await startS3();
afterAll(() => s3.stop());

async function mirroredNode(...args) {
  const proxy = await startS3Proxy(s3);
  const { url, endpoint } = s3.newMirror(proxy.endpoint);
  const flags = ["--mirror", url, "--mirror-endpoint", endpoint];
  const node = await startNode({ args: [...flags, ...args] });
  onTestFinished(async () => {
    await node.kill();
    await node.stop();
    proxy.stop();
  });
  const { faults } = proxy;
  return {
    node,
    faults,
    state: () => node.api("GET", "/mirror"),
    async loseDisk() {
      await node.kill();
      rmSync(node.dataDir, { recursive: true });
      Object.assign(faults, { fault: undefined, delayMs: 0 });
      const exit = await runBraidmq(["restore", "--data-dir", node.dataDir, ...flags]);
      expect(exit, exit.stderr).toMatchObject({
        code: 0,
        stderr: expect.stringContaining("Downloaded 100%"),
      });
      await node.restart();
      return exit.stdout;
    },
  };
}

async function kafkaLoad(node) {
  await createTopics(node);
  const workload = await Workload.start([node.kafkaAddress]);
  onTestFinished(() => workload.stop());
  await workload.flows();
  return workload;
}

/** Of the partitions on disk, each with what the node now holds of it. */
async function historiesOf(workload, node) {
  await workload.settle();
  const stored = { kv: await storedIn(node, "kv"), segment: await storedIn(node, "segment") };
  return [...workload.histories]
    .filter(([name]) => !name.startsWith("memory"))
    .map(([name, history]) => {
      const [topic, index] = name.split("/");
      const messages = stored[topic].filter(({ partition }) => partition === Number(index));
      return {
        ...history,
        copies: { node: messages.map(({ offset, value }) => [offset, Number.parseInt(value, 10)]) },
      };
    });
}

test("with --mirror-sync, a lost disk loses nothing that was acknowledged, though the bucket is slow and failing", async () => {
  const { node, faults, loseDisk } = await mirroredNode("--mirror-sync");
  const kafka = await kafkaLoad(node);
  const mqtt = await Load.start([node]);
  const ledger = new Ledger("orders");
  await ledger.declare(node);
  const flow = async () => {
    const amqp = untilProgress([await ledger.publishThrough(node)], [await ledger.consumeThrough(node)]);
    await Promise.all([kafka.flows(), mqtt.progress(), amqp]);
  };
  let calls = 0;
  Object.assign(faults, { delayMs: 20, fault: () => ({ 1: "failing", 4: "answer-lost" })[calls++ % 7] });
  await kafka.flows();
  await expect.poll(() => calls).toBeGreaterThan(14);
  Object.assign(faults, { delayMs: 0, fault: undefined });
  await flow();

  expect(await loseDisk()).not.toContain("is lost");
  await flow();
  await Promise.all([mqtt.stopAndCheck(node), ledger.verify(node, { interruptedPublishers: 1 })]);
  await kafka.settle();
  const isFollowed = ({ acked, followed }) =>
    followed.at(-1)?.[0] >= Math.max(...acked.map(([offset]) => offset));
  await expect.poll(() => [...kafka.histories.values()].every(isFollowed)).toBe(true);
  expect((await historiesOf(kafka, node)).flatMap(violationsOf)).toEqual([]);
});

test("by default an outage stops nothing, and a lost disk leaves a clean prefix of everything", async () => {
  const { node, faults, state, loseDisk } = await mirroredNode();
  const kafka = await kafkaLoad(node);
  const channel = await channelTo(node);
  await channel.assertQueue("jobs");
  await (await (await connect(node, persistent("away"))).subscribe("alarms", { qos: 1 })).client.endAsync();
  const { client } = await connect(node);
  await node.api("POST", "/topics", { name: "orders" });
  await writeOverHttp(
    node,
    "orders",
    numbered(10).map((value) => ({ value })),
  );
  const admin = new Kafka({ brokers: [node.kafkaAddress], logLevel: logLevel.NOTHING }).admin();
  await admin.setOffsets({
    groupId: "billing",
    topic: "orders",
    partitions: [{ partition: 0, offset: "4" }],
  });
  await admin.disconnect();
  let sent = 0;
  const send = async () => {
    const values = range(50).map(() => `${sent++}`);
    await Promise.all([
      kafka.flows(),
      put(channel, "jobs", values),
      ...values.map((value) => client.publishAsync("alarms", value, { qos: 1 })),
    ]);
  };

  faults.fault = "down";
  await send();
  await expect.poll(async () => JSON.stringify(await node.api("GET", "/alerts"))).toMatch(/mirror/i);
  faults.fault = undefined;
  await kafka.settle();
  await expect.poll(state).toMatchObject({ lagBytes: 0 });
  const mirroredCounts = [...kafka.histories.values()].map(({ acked }) => acked.length);
  faults.fault = ({ key }) => (key.includes("manifests") ? "down" : undefined);
  await send();
  expect(await loseDisk()).toContain("is lost");

  await kafka.flows();
  for (const { acked, followed, copies } of await historiesOf(kafka, node)) {
    const valueAt = new Map(acked);
    for (const [offset, value] of [...acked, ...followed, ...copies.node])
      expect(valueAt.get(offset) ?? value).toBe(value);
    const before = copies.node.filter(([offset]) => offset < 1e12).map(([, value]) => value);
    expect(before).toEqual(acked.slice(0, before.length).map(([, value]) => value));
    expect(before.length).toBeGreaterThanOrEqual(Math.min(...mirroredCounts));
    await expect.poll(() => followed.at(-1)).toEqual(copies.node.at(-1));
  }

  const again = await channelTo(node);
  await put(again, "jobs", ["new"]);
  await (await connect(node)).client.publishAsync("alarms", "new", { qos: 1 });
  const expected = [...numbered(50), "new"];
  expect(await readyIn(again, "jobs")).toBe(51);
  expect((await take(again, "jobs", 51)).map(({ content }) => `${content}`)).toEqual(expected);
  expect(await (await connect(node, persistent("away"))).received(51)).toEqual(
    expected.map((each) => `alarms ${each}`),
  );
  expect(await node.api("GET", "/groups/billing")).toMatchObject({ lag: 6 });
  expect(await node.api("GET", "/topics/orders")).toMatchObject({ messages: 10 });
});

test("every protocol, search and export read cold segments, and users come back with a restore", async () => {
  const { node, state, loseDisk } = await mirroredNode("--allow-anonymous", "kafka,mqtt,amqp,http");
  await node.api("POST", "/topics", {
    name: "old",
    storage: "segment",
    segmentBytes: 20_000,
    localRetentionMs: 0,
  });
  await (await (await connect(node, persistent("away"))).subscribe("old", { qos: 1 })).client.endAsync();
  await (await channelTo(node)).assertQueue("old");
  const values = numbered(100).map((value) => value.padEnd(1_000, "."));
  for (let at = 0; at < values.length; at += 10)
    await writeOverHttp(
      node,
      "old",
      values.slice(at, at + 10).map((value, step) => ({ key: `key-${at + step}`, value })),
    );
  const login = { user: "ada", password: "a long enough password" };
  await node.api("POST", "/users", { name: login.user, password: login.password, role: "admin" });
  await expect.poll(async () => (await state()).coldBytes).toBeGreaterThan(90_000);
  await expect.poll(state).toMatchObject({ lagBytes: 0 });
  await loseDisk();

  expect(await node.api("GET", "/account", undefined, login)).toMatchObject({ user: "ada" });
  const { items: segments } = await node.api("GET", "/topics/old/partitions/0/segments");
  expect(segments[0].place).toBe("bucket");
  expect(await kcatConsume(node, "old")).toEqual(values);
  expect((await take(await channelTo(node), "old", 100)).map(({ content }) => `${content}`)).toEqual(values);
  expect(await (await connect(node, persistent("away"))).received(100)).toEqual(
    values.map((value) => `old ${value}`),
  );
  expect((await node.api("GET", "/topics/old/messages?key=key-7")).items).toMatchObject([{ offset: 7 }]);
  const exported = await fetch(`${node.httpUrl}/api/v1/topics/old/export?format=jsonl`);
  expect((await exported.text()).trim().split("\n")).toHaveLength(100);
});
