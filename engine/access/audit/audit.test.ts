import { expect, test, vi } from "vitest";
import { BrokerError } from "../../common/errors";
import { openTestBroker, restart } from "../../testing/broker";
import { openTestCluster } from "../../testing/cluster";
import { detailsOf } from "./details";

const by = (user) => ({ identity: { claim: { protocol: "kafka", user } }, address: "10.0.0.1" });
const FORBIDDEN = { error: new BrokerError("FORBIDDEN", "No") };
const DAY_MS = 86_400_000;

async function allOf({ access }, query = {}) {
  const items = [];
  for (let before: number | null | undefined; before !== null; ) {
    const page = await access.audit.search({ limit: 700, ...query, before });
    items.push(...page.items);
    before = page.before;
  }
  return items;
}

test("the log is made by its first entry, and is paged newest first after a restart", async () => {
  let broker = await openTestBroker();
  expect(await allOf(broker)).toEqual([]);
  expect(broker.topics.find("audit", "internal")).toBeUndefined();
  const names = Array.from({ length: 2_345 }, (_, n) => `t${n}`);
  for (const [n, name] of names.entries())
    void broker.access.audit.note(by(`u${n % 3}`), "createTopic", name);
  await vi.waitFor(async () => expect(await allOf(broker)).toHaveLength(names.length), 10_000);
  broker = await restart(broker);

  const all = await allOf(broker);
  expect(all.map(({ target }) => target)).toEqual(names.toReversed());
  expect(all[0]).toMatchObject({ interface: "kafka", address: "10.0.0.1", outcome: "done", node: 1 });
  expect(await allOf(broker, { user: "u1", limit: 50 })).toEqual(all.filter(({ user }) => user === "u1"));
  expect(await allOf(broker, { search: "T2344" })).toEqual([all[0]]);
  const { time } = all[1_000];
  expect(await allOf(broker, { from: time, to: time })).toEqual(all.filter((entry) => entry.time === time));
  expect(await allOf(broker, { from: Date.now() + 1 })).toEqual([]);
});

test("a flood of refusals is counted, and hides neither changes nor other users' refusals", async () => {
  let broker = await openTestBroker();
  const { audit } = broker.access;
  for (let n = 0; n < 5_000; n++)
    void audit.note(by(n % 2 ? "mallory" : null), "deleteTopic", "t", FORBIDDEN);
  await audit.note(by("ann"), "deleteTopic", "t", FORBIDDEN);
  await audit.note(by("mallory"), "createTopic", "t");
  broker = await restart(broker);
  const all = await allOf(broker);
  expect(all).toHaveLength(303);
  expect(all.slice(0, 3)).toMatchObject([
    { action: "omitRefusals", details: { count: 4_700 } },
    { user: "mallory", outcome: "done" },
    { user: "ann", outcome: "refused", reason: "No" },
  ]);
});

test("an intent is listed until its end is, on whichever page that lies", async () => {
  let broker = await openTestBroker();
  const { audit } = broker.access;
  const intend = (target) => audit.intend(by("ann"), "deleteTopic", target);
  const [done, withdrawn] = [await intend("done"), await intend("withdrawn"), await intend("crashed")];
  await audit.note(by("ann"), "deleteTopic", "done", { intent: done });
  await audit.withdraw(withdrawn);
  for (let n = 0; n < 100; n++) void audit.note(by("ann"), "createTopic", "t", FORBIDDEN);
  await audit.note(by("ann"), "deleteTopic", "omitted", { ...FORBIDDEN, intent: await intend("omitted") });
  broker = await restart(broker);
  for (const limit of [1, 100])
    expect(await allOf(broker, { action: "deleteTopic", limit })).toMatchObject([
      { target: "done", outcome: "done" },
      { target: "crashed", outcome: "unknown", user: "ann" },
    ]);
});

test("an entry that cannot be stored now is stored later", async () => {
  const broker = await openTestBroker();
  vi.spyOn(broker.topics, "publish").mockRejectedValueOnce(new BrokerError("NOT_ENOUGH_REPLICAS", "Later"));
  await broker.access.audit.note(by("ann"), "first", null);
  await broker.access.audit.note(by("ann"), "second", null);
  await vi.waitFor(
    async () => expect(await allOf(broker)).toMatchObject([{ action: "second" }, { action: "first" }]),
    10_000,
  );
});

test("entries go after the retention, which a start can change", async () => {
  let aheadMs = 0;
  const options = { now: () => Date.now() + aheadMs };
  let broker = await openTestBroker(options);
  await broker.access.audit.note(by("ann"), "old", null);
  broker = await restart(broker, options);
  broker.access.audit.keepFor(DAY_MS);
  await vi.waitFor(
    () => expect(broker.topics.find("audit", "internal").settings.retentionMs).toBe(DAY_MS),
    10_000,
  );
  aheadMs = 2 * DAY_MS;
  await vi.waitFor(async () => {
    await broker.runUpkeep();
    expect(await allOf(broker)).toEqual([]);
  }, 10_000);
});

test("every node writes to one log, and reads it", async () => {
  const { brokers } = await openTestCluster();
  await Promise.all(brokers.map(({ access }) => access.audit.note(by("ann"), "createTopic", "t")));
  for (const broker of brokers)
    await vi.waitFor(
      async () => expect((await allOf(broker)).map(({ node }) => node).sort()).toEqual([1, 2, 3]),
      20_000,
    );
});

test("details keep no secret or payload, and stay small", () => {
  const request = {
    password: "hunter2",
    current: "hunter2",
    configs: new Map([["sasl.jaas.config", "hunter2"]]),
    users: [{ name: "a", hash: "hunter2" }],
    body: Buffer.from("hunter2"),
    label: `bmq_${"a".repeat(55)}`,
    limits: { connections: 2 },
    filters: Array(12).fill("a"),
  };
  expect(detailsOf(request, true)).toEqual({
    password: "(hidden)",
    current: "(hidden)",
    "configs.sasl.jaas.config": "(hidden)",
    users: 1,
    label: "(hidden)",
    "limits.connections": 2,
    filters: "a, a, a, a, a, a, a, a, a, a and 2 more",
  });
  const huge = Object.fromEntries(
    Array.from({ length: 1_000 }, (_, n) => [`${n}`.padEnd(999, "k"), "v".repeat(999)]),
  );
  expect(JSON.stringify(detailsOf(huge, false)).length).toBeLessThan(1_500);
});
