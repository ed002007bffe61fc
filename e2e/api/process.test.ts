import { once } from "node:events";
import { existsSync } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../engine/testing/ports";
import { launch, runBraidmq } from "../support/process";
import { folderForTest, kcat, nodeForFile, nodeForTest, openLive } from "./fixtures";

describe("a start that cannot work gives one line and a non-zero exit", () => {
  const running = nodeForFile();

  async function expectRefusal(args: string[], message: RegExp) {
    const defaults = ["--data-dir", await folderForTest(), "--http-port", "0", "--kafka-port", "0"];
    const { code, stderr } = await runBraidmq(["serve", ...defaults, ...args]);
    expect(stderr).toMatch(/^braidmq: .*\n$/);
    expect(stderr).toMatch(message);
    expect(code).toBe(1);
  }

  test.each([
    [["--htp-port", "1"], /unknown option '--htp-port'.*--http-port/],
    [["--http-port", "many"], /--http-port cannot be "many"/],
    [["--host", "0.0.0.0"], /--allow-anonymous/],
    [["--mirror", "/mirror"], /A mirror is s3:\/\/BUCKET\/PREFIX or file:/],
    [["--mirror-sync"], /--mirror-sync is for a mirror/],
    [["--config", "missing.yaml"], /Cannot read missing\.yaml/],
    [["--demo"], /Remove --data-dir/],
    [["--peer-port", "0"], /--peer-port is for a cluster/],
  ])("%j", (args, message) => expectRefusal(args, message));

  test("a taken HTTP port", () =>
    expectRefusal(["--http-port", `${running().httpPort}`], /in use.*--http-port/));
  test("a taken Kafka port", () =>
    expectRefusal(["--kafka-port", `${running().kafkaPort}`], /in use.*--kafka-port/));
  test("a taken MQTT port", () =>
    expectRefusal(["--mqtt-port", `${running().mqttPort}`], /in use.*--mqtt-port/));
  test("a taken AMQP port", () =>
    expectRefusal(["--amqp-port", `${running().amqpPort}`], /in use.*--amqp-port/));
  test("a taken further Kafka port", () =>
    expectRefusal(["--kafka-listener", `${running().kafkaPort}=localhost:1`], /in use.*--kafka-listener/));

  test("a data folder in use", async () => {
    await expectRefusal(["--data-dir", running().dataDir], /another process|in use/i);
    await running().api("POST", "/topics", { name: "unharmed" });
  });

  test("a data folder that is a file", async () => {
    const file = join(await folderForTest(), "a-file");
    await writeFile(file, "");
    await expectRefusal(["--data-dir", file], /a-file/);
  });
});

test("settings reach the engine from the file, the environment and flags", async () => {
  const config = join(await folderForTest(), "node.yaml");
  await writeFile(
    config,
    "default-partitions: 3\nnode-id: 5\nmemory-budget: 1MiB\npublic-url: https://mq.test\n",
  );
  const node = await nodeForTest({
    args: ["--config", config, "--memory-budget", "64MiB", "--advertised-host", "localhost"],
    env: { BRAIDMQ_NODE_ID: "9", BRAIDMQ_LOG_LEVEL: "error" },
  });
  expect((await node.api("POST", "/topics", { name: "t" })).partitions).toHaveLength(3);
  expect(await node.api("GET", "/overview")).toMatchObject({
    nodeId: 9,
    memoryBudgetBytes: 64 * 2 ** 20,
    addresses: { kafka: `localhost:${node.kafkaPort}`, mqtt: `localhost:${node.mqttPort}`, http: "mq.test" },
  });
  expect((await node.stop()).stdout.trimEnd().split("\n")).toHaveLength(1);
});

test("each --kafka-listener advertises its own address", async () => {
  const ports = [await freePort(), await freePort()];
  const node = await nodeForTest({
    args: ports.flatMap((port) => ["--kafka-listener", `${port}=localhost:${port}`]),
  });
  for (const port of ports) {
    expect(await kcat(node, ["-b", `127.0.0.1:${port}`, "-L"])).toContain(`broker 1 at localhost:${port}`);
  }
  expect(await kcat(node, ["-L"])).toContain(`broker 1 at ${node.kafkaAddress}`);
});

test("below --min-free-disk, writes are refused and an alert says why", async () => {
  const dataDir = await folderForTest();
  const before = await nodeForTest({ dataDir });
  await before.api("POST", "/topics", { name: "t" });
  await before.stop();

  const node = await nodeForTest({ dataDir, args: ["--min-free-disk", "1000TiB"] });
  expect(await node.request("POST", "/topics/t/messages", { messages: [{ value: "a" }] })).toMatchObject({
    status: 503,
    body: { code: "DISK_FULL" },
  });
  expect((await node.api("GET", "/alerts")).items).toMatchObject([{ id: "disk-full", severity: "critical" }]);
  await node.api("DELETE", "/topics/t");
});

// Only Linux lists a process's threads as files.
test.runIf(process.platform === "linux")(
  "the thread pool has 16 threads unless it is given more",
  async () => {
    const threadsWith = async (size: string) => {
      const node = await nodeForTest({ env: { UV_THREADPOOL_SIZE: size } });
      return (await readdir(`/proc/${node.pid}/task`)).length;
    };
    // LevelDB starts one thread of its own when it first needs it.
    expect(Math.abs((await threadsWith("40")) - (await threadsWith("")) - 24)).toBeLessThanOrEqual(1);
  },
);

test("SIGTERM fails /ready, finishes open requests, ends live streams and exits with 0", async () => {
  const node = await nodeForTest();
  await node.api("POST", "/topics", { name: "t" });
  const nextEvent = await openLive(node, {});
  const slow = request(`${node.httpUrl}/api/v1/topics/t/messages`, {
    method: "POST",
    headers: { "content-type": "application/json", expect: "100-continue" },
  });
  await once(slow, "continue");

  const exited = node.kill("SIGTERM");
  await expect.poll(async () => (await node.request("GET", "/ready")).status).toBe(503);
  expect((await node.request("GET", "/health")).status).toBe(200);
  expect((await node.request("GET", "/topics")).body.code).toBe("SHUTTING_DOWN");
  await expect(nextEvent(() => false)).rejects.toThrow("The stream ended");
  const [response] = await once(slow.end(JSON.stringify({ messages: [{ value: "late" }] })), "response");
  expect(await json(response)).toMatchObject({ count: 1 });
  expect(await exited).toMatchObject({ code: 0, stderr: "" });

  await node.restart();
  expect((await node.api("GET", "/topics/t/messages")).items).toMatchObject([{ value: "late" }]);
});

test("if the engine's thread dies, the process exits non-zero", async () => {
  const trigger = join(await folderForTest(), "trigger");
  await writeFile(
    `${trigger}.cjs`,
    `if (!require("node:worker_threads").isMainThread) setInterval(() => {
      if (require("node:fs").existsSync(${JSON.stringify(trigger)})) throw new Error("a bug");
    }, 50);`,
  );
  const node = await nodeForTest({ nodeArgs: ["--require", `${trigger}.cjs`] });
  await node.api("GET", "/health");
  await writeFile(trigger, "");
  expect(await node.exited).toMatchObject({ code: 1, stderr: expect.stringContaining("a bug") });
});

test("--demo has traffic in and out on every engine and protocol, and removes its folder", async () => {
  const node = await nodeForTest({ demo: true });
  const nextEvent = await openLive(node, {});
  await nextEvent(({ overview: { traffic } }) =>
    Object.values({ ...traffic.byEngine, ...traffic.byProtocol }).every(
      ({ messagesIn, messagesOut }) => messagesIn > 0 && messagesOut > 0,
    ),
  );
  const deaths = async () => (await node.api("GET", "/queues/dead-letters/messages?limit=1")).items;
  await expect.poll(deaths, { timeout: 30_000 }).toMatchObject([{ death: { queue: "emails" } }]);
  const { partitions } = await node.api("GET", "/topics/payments");
  expect(partitions[0].spans.map(({ engine }) => engine)).toEqual(["kv", "memory", "segment"]);
  expect((await node.api("GET", "/topics/clickstream/partitions/0/batches/0")).compression).toBe("zstd");
  expect((await node.api("GET", "/topics/orders/messages?tag=paid&limit=1")).items[0].value).toContain(
    '"paid"',
  );

  const { code, stdout, stderr } = await node.stop();
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).not.toMatch(/"level":"(warn|error)"/);
  expect(existsSync(node.dataDir)).toBe(false);
});

test("a demo that is stopped while it makes its topics ends quietly", async () => {
  const folder = await folderForTest();
  const { child, exited } = launch(["serve", "--demo", "--http-port", "0", "--kafka-port", "0"], {
    env: { TMPDIR: folder },
  });
  onTestFinished(() => void child.kill());
  const files = () => readdir(folder, { recursive: true }).catch(() => []);
  await expect
    .poll(async () => (await files()).some((file) => /segments.+\.log$/.test(file)), { interval: 10 })
    .toBe(true);
  child.kill("SIGINT");
  expect(await exited).toMatchObject({
    code: 0,
    stderr: "",
    stdout: expect.not.stringMatching(/"level":"(warn|error)"/),
  });
  expect(await readdir(folder)).toEqual([]);
});
