import { expect, test } from "vitest";
import { messageOf } from "../../protocols/amqp/records/message";
import { consume } from "../../queues/testing/queues";
import { asUser } from "../testing/admins";
import { at, openAmqpAdmin } from "./testing/fixture";

const TO_DEAD = { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead" };
const place = (name, offset, fields) => at(name, { partition: 0, offset, ...fields });
const textsIn = async (client, name) => (await client.peek(name)).map(({ text }) => text);

test("a mended dead letter returns with its properties and typed headers, and the others are not disturbed", async () => {
  const { client, admin } = await openAmqpAdmin();
  await Promise.all([
    client.queue("work", TO_DEAD),
    client.queue("dead", { "x-queue-type": "quorum", "x-delivery-limit": 0 }),
  ]);
  await client.bind("amq.direct", "work", "k");
  await client.publish("", "dead", "before");
  const kept = [
    ["big", { type: "long", value: 9007199254740993n }],
    ["blob", { type: "binary", value: Buffer.from([255]) }],
  ];
  const headers = new Map([...kept, ["wrong", { type: "bool", value: true }]]);
  await client.publish("amq.direct", "k", "bad", {
    headers,
    expiration: "600000",
    priority: "3",
    type: "old",
  });
  await client.take("work", "reject");
  await client.whenHolding("dead", 2);
  await client.publish("", "dead", "after");
  expect(await admin.getQueueMessage(place("dead", 1))).toMatchObject({ value: "bad", state: "ready" });

  const edits = {
    value: "good",
    properties: { type: null, "app-id": "mender" },
    headers: { tries: 1 },
    removeHeaders: ["wrong"],
  };
  expect(await admin.resendQueueMessage(place("dead", 1, { edits, dryRun: true }))).toMatchObject({
    queue: "work",
  });
  expect(await client.count("work")).toBe(0);
  await admin.resendQueueMessage(place("dead", 1, { edits }));

  const [{ headers: _, ...mended }] = await client.peek("work");
  expect(mended).toEqual({
    text: "good",
    exchange: "amq.direct",
    routingKey: "k",
    expiration: "600000",
    priority: "3",
    "app-id": "mender",
  });
  const [{ record }] = await client.broker.queues.peek(client.session.queue("work"), 1);
  expect([...messageOf(record, "work").headers]).toEqual([...kept, ["tries", { type: "long", value: 1n }]]);
  await expect(admin.resendQueueMessage(place("dead", 1))).rejects.toThrow(
    /left the queue|no message at offset 1/,
  );

  const receiver = await consume(client.broker, client.session.queue("dead"));
  await receiver.whenReceived(2);
  expect(receiver.received.map(({ delivery }) => [delivery.offset, delivery.redelivered])).toEqual([
    [0, false],
    [2, false],
  ]);
  await expect(admin.resendQueueMessage(place("dead", 0))).rejects.toThrow("A consumer has the message");
});

test("a resend that is refused leaves the original, and one that keeps it sends a copy", async () => {
  const { client, admin } = await openAmqpAdmin();
  await Promise.all([
    client.queue("work"),
    client.queue("full", { "x-max-length": 0, "x-overflow": "reject-publish" }),
  ]);
  await client.publish("", "work", ["a", "b"]);
  for (const [fields, cause] of [
    [{ to: "full" }, /full/],
    [{ to: "nowhere" }, /no queue "nowhere"/],
    [{ edits: { properties: { priority: "300" } } }, /up to 255/],
    [{ edits: { properties: { expiration: "soon" } } }, /whole number/],
    [{ edits: { properties: { "user-id": "root" } } }, /no property of that name/],
  ])
    await expect(admin.resendQueueMessage(place("work", 1, fields))).rejects.toThrow(cause);
  await admin.resendQueueMessage(place("work", 1, { keep: true }));
  await admin.resendQueueMessage(place("work", 0));
  expect(await textsIn(client, "work")).toEqual(["b", "b", "a"]);
});

test("an edit does not pass for the work of the user who wrote the original", async () => {
  const { client, admin } = await openAmqpAdmin();
  await client.queue("work");
  await client.publish("", "work", ["a", "b"], { "user-id": "alice" });
  const { editor } = client.broker.access;
  await editor.putUsers([
    { name: "root", role: "admin", password: "password" },
    { name: "otto", role: "operator" },
  ]);
  await editor.addRules([{ user: "otto", resource: "topic", pattern: "work", actions: ["read", "write"] }]);
  const otto = asUser(admin, "otto");
  await otto.resendQueueMessage(place("work", 0));
  const { warnings } = await otto.resendQueueMessage(place("work", 1, { edits: { value: "forged" } }));
  expect(warnings).toEqual([expect.stringContaining("user-id")]);
  expect((await client.peek("work")).map((message) => message["user-id"])).toEqual(["alice", undefined]);
});
