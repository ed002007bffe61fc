import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { installJars, QUICK_START } from "../../bench/peers/maven";
import { runClient } from "../kafka/clients/run";
import { pythonCommand } from "../support/python";
import { bodiesOf, channelTo, nodeForFile, put, range, readyIn, take, urlOf } from "./fixtures";

const CELERY = [
  "celery==5.7.0",
  "kombu==5.7.0",
  "amqp==5.4.2",
  "billiard==4.3.2",
  "vine==5.1.0",
  "click==8.5.1",
];
const PATIENT = { timeout: 180_000 };

const beside = (name) => fileURLToPath(new URL(`clients/${name}`, import.meta.url));
const pika = await pythonCommand(["pika==1.5.2"], beside("pika_scenarios.py"));
const celery = await pythonCommand(CELERY, "-B");
const classPath = await installJars("amqp-client", ["com.rabbitmq:amqp-client:5.25.0"]);
const node = await nodeForFile();

test("amqplib: workers share a queue, and what one leaves goes to the other", async () => {
  const [publisher, quitter, worker] = await Promise.all(range(3).map(() => channelTo(node)));
  await publisher.assertQueue("work");
  await put(publisher, "work", range(2000));
  await quitter.prefetch(10);
  const left = bodiesOf(await take(quitter, "work", 10));
  const done = [];
  await worker.prefetch(50);
  await worker.consume("work", (message) => {
    done.push(message);
    worker.ack(message);
  });
  await expect.poll(() => done.length).toBe(1990);
  await quitter.close();
  await expect.poll(() => bodiesOf(done.filter(({ fields }) => fields.redelivered))).toEqual(left);
  expect(new Set(bodiesOf(done)).size).toBe(2000);
  await worker.close();
  expect(await readyIn(publisher, "work")).toBe(0);
});

test("amqplib: a delayed exchange delivers by the time due", async () => {
  const channel = await channelTo(node);
  await channel.assertExchange("later", "x-delayed-message", { arguments: { "x-delayed-type": "topic" } });
  await channel.assertQueue("reminders");
  await channel.bindQueue("reminders", "later", "remind.*");
  const sentAt = Date.now();
  for (const delayMs of [3_600_000, 300, undefined]) {
    channel.publish("later", "remind.me", Buffer.from(`${delayMs}`), { headers: { "x-delay": delayMs } });
  }
  await channel.waitForConfirms();
  expect(bodiesOf(await take(channel, "reminders", 2)).sort()).toEqual(["300", "undefined"]);
  expect(Date.now() - sentAt).toBeGreaterThanOrEqual(300);
  expect(await readyIn(channel, "reminders")).toBe(0);
});

test("pika: confirms, returns, typed headers, a requeue and direct reply-to", async () => {
  const [line] = await runClient(pika[0], [...pika.slice(1), urlOf(node)]).lines;
  expect(JSON.parse(line)).toEqual({
    full: "NackError",
    unroutable: "UnroutableError",
    missing: 404,
    deliveries: [
      ["a", false],
      ["b", false],
      ["b", true],
      ["c", false],
    ],
    headersKept: true,
    reply: "PING",
    left: 0,
  });
});

test("Celery: results, retries, a countdown and remote control", PATIENT, async () => {
  const app = beside("celery_app.py");
  const python = (...args) =>
    runClient("env", ["-C", dirname(app), `BROKER_URL=${urlOf(node)}`, ...celery, ...args]);
  const worker = python("-m", "celery", "-A", "celery_app", "worker", "--pool=threads", "--concurrency=2");
  let log = "";
  worker.child.stderr.on("data", (text) => {
    log += text;
  });
  const [[line]] = await Promise.all([python(app).lines, worker.lines]);
  expect(JSON.parse(line)).toEqual({
    ping: { ok: "pong" },
    sums: range(20).map((n) => 2 * n),
    retries: 2,
    givenUp: "ValueError('not yet')",
    waited: true,
    chained: 7,
    registered: ["add", "clock", "flaky"],
    addedConsumer: { ok: "add consumer extra" },
    fromExtra: 5,
  });
  expect(log).not.toMatch(/amqp\.exceptions|Connection to broker lost/);
  expect(await readyIn(await channelTo(node), "celery")).toBe(0);
});

test("Java: confirms, a transaction, RPC, and recovery after a crash", PATIENT, async () => {
  const { child, lines } = runClient("java", [
    ...QUICK_START,
    "-cp",
    classPath,
    beside("Scenarios.java"),
    urlOf(node),
  ]);
  const waiting = new Promise((resolve) =>
    child.stdout.on("data", (text) => text.includes("waiting") && resolve(text)),
  );
  await Promise.race([waiting, lines]);
  await node.kill();
  await node.restart();
  expect(await lines).toEqual([
    "in order: 5000, left: 0",
    "committed, headers kept: true",
    "reply: pong",
    "waiting",
    "recovered",
  ]);
});
