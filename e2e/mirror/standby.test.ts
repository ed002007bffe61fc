/** A primary and its standby, as real processes. */
import { pathToFileURL } from "node:url";
import { Kafka, logLevel } from "kafkajs";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { within } from "../../engine/common/patience";
import { startS3Proxy } from "../../engine/mirror/testing/s3-proxy";
import { startS3 } from "../../engine/mirror/testing/s3-server";
import { temporaryFolder } from "../../engine/testing/broker";
import { channelTo, put, readyIn } from "../amqp/fixtures";
import { connect, storedIn, writeOverHttp } from "../mqtt/fixtures";
import { type NodeOptions, RunningNode } from "../support/node";
import { runBraidmq } from "../support/process";

// The tests with a folder run while it warms up.
const startingS3 = startS3();
afterAll(async () => (await startingS3).stop());

const LEASE = ["--mirror-lease", "2s"];
const valuesIn = async (node, topic) => (await storedIn(node, topic)).map(({ value }) => value);
const readiness = async (node) => (await node.request("GET", "/ready")).status;

function newNode(args: string[], options: NodeOptions = {}) {
  const node = new RunningNode(
    { dataDir: temporaryFolder(), ...options, args: [...args, ...LEASE] },
    undefined,
  );
  onTestFinished(async () => void (await node.kill()));
  return node;
}

async function startPrimary(args: string[], options?: NodeOptions) {
  const node = newNode(args, options);
  await node.restart();
  await node.api("POST", "/topics", { name: "orders" });
  await writeOverHttp(node, "orders", [{ value: "a" }]);
  return node;
}

async function startStandby(args: string[]) {
  const node = newNode([...args, "--standby"]);
  const tookOver = node.restart();
  tookOver.catch(() => {});
  await expect.poll(() => node.output).toContain("The primary knows of this standby");
  node.httpUrl = `http://127.0.0.1:${/"httpPort":(\d+)/.exec(node.output)?.[1]}`;
  return { standby: node, tookOver };
}

async function proxiesToOneMirror() {
  const s3 = await startingS3;
  const { url } = s3.newMirror();
  const open = async () => {
    const { endpoint, faults, stop } = await startS3Proxy(s3);
    onTestFinished(stop);
    return { faults, flags: ["--mirror", url, "--mirror-endpoint", endpoint] };
  };
  return [await open(), await open()];
}

test.each([
  [["--standby"], "--standby is for a mirror"],
  [["--standby", "--mirror", "file:///mnt/a", "--etcd", "http://127.0.0.1:1"], "in place of a standby"],
])("serve %j is refused", async (args, message) => {
  const env = {
    BRAIDMQ_CLUSTER_SECRET: args.includes("--etcd") ? "a secret that is long enough to be taken" : "",
  };
  const exit = await runBraidmq(["serve", "--data-dir", temporaryFolder(), ...args], { env });
  expect(exit).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test("promote moves a node, with its users and nothing lost, and each side knows its role after a restart", async () => {
  const flags = ["--mirror", pathToFileURL(temporaryFolder()).href];
  const primary = await startPrimary(flags, { env: { BRAIDMQ_ADMIN_PASSWORD: "a long enough password" } });
  const { standby, tookOver } = await startStandby(flags);
  const { httpUrl } = standby;
  expect(await standby.request("GET", "/health")).toMatchObject({ status: 200, body: { role: "standby" } });
  expect(await readiness(standby)).toBe(503);
  expect((await standby.request("GET", "/topics")).body.message).toContain("is a standby");
  expect((await runBraidmq(["standbys", ...flags])).stdout).toContain("running, known to the primary");

  const promotion = runBraidmq(["promote", ...flags]);
  const acknowledged = ["a"];
  for (let value = "0"; ; value = `${acknowledged.length}`) {
    if (
      !(await writeOverHttp(primary, "orders", [{ value }]).then(
        () => true,
        () => false,
      ))
    )
      break;
    acknowledged.push(value);
    await within(20, promotion);
  }
  expect(await primary.exited).toMatchObject({ code: 0, stdout: expect.stringContaining("hands over") });
  expect(await promotion).toMatchObject({ code: 0, stdout: expect.stringContaining("handed over all") });
  await tookOver;
  expect(standby.httpUrl).toBe(httpUrl);
  expect((await standby.request("GET", "/topics")).status).toBe(401);
  standby.login = primary.login;
  expect(await valuesIn(standby, "orders")).toEqual(acknowledged);

  await Promise.all([
    standby.restart(),
    expect(primary.restart()).rejects.toThrow("Another broker has taken"),
  ]);
  await expect(newNode([...flags, "--standby"], { dataDir: primary.dataDir }).restart()).rejects.toThrow(
    "which a standby would replace",
  );
  const written = await standby.api("POST", "/topics/orders/messages", { messages: [{ value: "b" }] });
  expect(written.baseOffset).toBe(acknowledged.length);
});

test("an outage holds up a primary only while it has a standby, which takes over when it is killed", async () => {
  const [{ faults, flags }] = await proxiesToOneMirror();
  const primary = await startPrimary(flags);
  const first = await startStandby(flags);
  faults.fault = "down";
  await expect.poll(() => readiness(primary)).toBe(503);
  const held = writeOverHttp(primary, "orders", [{ value: "b" }]);
  expect(await within(200, held)).toBe(false);
  faults.fault = undefined;
  await held;

  expect(await first.standby.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
  await expect.poll(() => primary.output).toContain("no longer registered");
  faults.fault = "down";
  const looks = () =>
    faults.calls.filter(({ kind, key }) => kind === "list" && key.includes("standby")).length;
  const before = looks();
  await expect.poll(looks).toBeGreaterThan(before + 2);
  await writeOverHttp(primary, "orders", [{ value: "c" }]);
  faults.fault = undefined;

  const { standby, tookOver } = await startStandby(flags);
  await expect.poll(() => primary.api("GET", "/mirror")).toMatchObject({ lagBytes: 0 });
  await primary.kill();
  await tookOver;
  expect(await valuesIn(standby, "orders")).toEqual(["a", "b", "c"]);
});

test("a paused primary that wakes after the takeover acknowledges nothing, on any protocol", async () => {
  const [own, other] = await proxiesToOneMirror();
  const primary = await startPrimary([...own.flags, "--mirror-sync"]);
  await primary.api("POST", "/topics", {
    name: "live",
    partitions: 1,
    storage: "memory",
    mqttFilters: ["live/#"],
  });
  const channel = await channelTo(primary);
  await channel.assertQueue("jobs");
  const { client } = await connect(primary);
  const kafka = new Kafka({
    brokers: [primary.kafkaAddress],
    logLevel: logLevel.NOTHING,
    retry: { retries: 0 },
  });
  const producer = kafka.producer();
  await producer.connect();
  onTestFinished(() => producer.disconnect());
  // Those to `memory` do not wait for the mirror, so only the lease holds them.
  const writeOnAll = () => [
    producer.send({ topic: "live", messages: [{ value: "kafka" }] }),
    client.publishAsync("live/1", "mqtt", { qos: 1 }),
    writeOverHttp(primary, "live", [{ value: "http" }]),
    put(channel, "jobs", ["amqp"]),
  ];
  await Promise.all(writeOnAll());
  const { standby, tookOver } = await startStandby(other.flags);

  primary.pause();
  own.faults.fault = "down";
  await tookOver;
  const onAcknowledged = vi.fn();
  for (const write of writeOnAll()) write.then(onAcknowledged, () => {});
  primary.resume();
  await expect.poll(() => primary.output).toContain("cannot renew its lease");
  const endOffset = async () => (await primary.api("GET", "/topics/live")).partitions[0].endOffset;
  await expect.poll(endOffset).toBeGreaterThan(3);
  own.faults.fault = undefined;
  expect(await primary.exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Another broker has taken"),
  });
  expect(onAcknowledged).not.toHaveBeenCalled();
  expect(await readyIn(await channelTo(standby), "jobs")).toBe(1);
  expect(await valuesIn(standby, "orders")).toEqual(["a"]);
});
