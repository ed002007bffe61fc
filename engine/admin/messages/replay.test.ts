import { expect, test } from "vitest";
import { Metrics } from "../../metrics/metrics";
import { openTestBroker } from "../../testing/broker";
import { whenEnded } from "../amqp/testing/fixture";
import { adminOf, asUser } from "../testing/admins";

const orders = (count) =>
  Array.from({ length: count }, (_, n) => ({ key: `k${n % 7}`, value: `${n}`, tag: n % 2 ? "odd" : "even" }));
const contentOf = ({ key, value, encoding, headers }) => ({ key, value, encoding, headers });

async function open(messages, targetFields = {}) {
  const broker = await openTestBroker();
  const admin = adminOf(broker, new Metrics());
  await admin.createTopic({ name: "from", partitions: 2 });
  await admin.createTopic({ name: "to", ...targetFields });
  await admin.publish({ name: "from", partition: 1, messages });
  const read = async (name, filter) => (await admin.readMessages({ name, limit: 1000, ...filter })).items;
  return { broker, admin, read };
}

test("a range is replayed onto its own partition, byte for byte, and the replay ends", async () => {
  const binary = { key: "/w==", value: "AP8=", encoding: "base64", headers: [{ key: "h", value: null }] };
  const { admin, read } = await open([...orders(2500), binary, { key: "gone", value: null }]);
  const range = { name: "from", offset: 10, toOffset: 19 };
  expect(await admin.replayMessages({ ...range, dryRun: true })).toMatchObject({
    jobId: null,
    messages: 10,
    warnings: [expect.stringContaining("second time")],
  });
  const job = await whenEnded(admin, await admin.replayMessages({ name: "from", offset: 1 }));
  expect(job).toMatchObject({ state: "done", replay: { offsets: 2501, scanned: 2501, copied: 2501 } });
  const [originals, copies] = [
    await read("from", { offset: 2400, toOffset: 2501 }),
    await read("from", { offset: 4901 }),
  ];
  expect(copies.map(contentOf)).toEqual(originals.map(contentOf));
});

test("a search result goes to another topic by key, in order, in batches that it takes, without its duplicates", async () => {
  const messages = orders(200).map((message, n) => ({ ...message, id: `${n}` }));
  const { admin, read } = await open(messages, {
    partitions: 3,
    maxMessageBytes: 256,
    dedupWindowMs: 60_000,
  });
  const replay = async (limit) =>
    (await whenEnded(admin, await admin.replayMessages({ name: "from", tag: "odd", target: "to", limit })))
      .replay;
  expect(await replay(10)).toMatchObject({ copied: 10 });
  expect(await replay()).toMatchObject({ copied: 90, duplicates: 10 });
  const copies = await read("to", { key: "k3" });
  expect(copies.map(contentOf)).toEqual((await read("from", { key: "k3", tag: "odd" })).map(contentOf));
  const { partition } = await admin.publish({ name: "to", messages: [{ key: "k3", value: "" }] });
  expect(new Set(copies.map((copy) => copy.partition))).toEqual(new Set([partition]));
});

test("a replay says where a refusal stopped it", async () => {
  const { admin } = await open([{ value: "fits" }, { value: "x".repeat(500) }], { maxMessageBytes: 256 });
  expect(await whenEnded(admin, await admin.replayMessages({ name: "from", target: "to" }))).toMatchObject({
    state: "failed",
    replay: { copied: 1 },
    blockers: [expect.stringContaining("at offset 1 of partition 1")],
  });
});

test("a replay keeps to its user's rate, and ends when it is cancelled or a right is gone", async () => {
  const { broker, admin } = await open(orders(50_000));
  const { editor } = broker.access;
  await editor.putUsers([
    { name: "root", role: "admin", password: "password" },
    { name: "otto", role: "operator", limits: { messagesPerSecond: 1000 } },
    { name: "vera", role: "operator" },
  ]);
  const allow = (pattern, action) =>
    editor.addRules([{ user: "otto", resource: "topic", pattern, actions: [action] }]);
  const [root, otto, vera] = ["root", "otto", "vera"].map((name) => asUser(admin, name));
  const request = { name: "from", target: "to" };
  await allow("from", "read");
  await expect(otto.replayMessages(request)).rejects.toThrow('write on the topic "to"');
  await allow("to", "write");

  const [first, second] = [await otto.replayMessages(request), await otto.replayMessages(request)];
  await expect(vera.cancelReplay({ id: first.jobId })).rejects.toMatchObject({ code: "JOB_NOT_FOUND" });
  await otto.cancelReplay({ id: first.jobId });
  await root.deleteUser({ name: "otto" });
  const [cancelled, refused] = [await whenEnded(root, first), await whenEnded(root, second)];
  expect([cancelled.state, refused.state]).toEqual(["cancelled", "failed"]);
  expect((await root.getTopic({ name: "to" })).messages).toBe(
    cancelled.replay.copied + refused.replay.copied,
  );
});

test("a replay ends when its token is revoked", async () => {
  const { broker, admin } = await open(orders(50_000));
  const { editor } = broker.access;
  await editor.putUsers([
    { name: "root", role: "admin", password: "password", limits: { messagesPerSecond: 1000 } },
  ]);
  const { token } = await editor.createToken({ user: "root", kind: "api", label: "", expiresAt: null });
  const plan = await asUser(admin, "root", token.id).replayMessages({ name: "from", target: "to" });
  await editor.revokeToken(token.id);
  expect(await whenEnded(asUser(admin, "root"), plan)).toMatchObject({
    state: "failed",
    blockers: ["The login has ended"],
  });
});
