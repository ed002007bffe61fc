import { describe, expect, test, vi } from "vitest";
import { BrokerError } from "../../../common/errors";
import { publish } from "../../../queues/testing/queues";
import { openTestBroker } from "../../../testing/broker";
import { ensureSessionQueue, SESSION_NAMESPACE } from "./session-queue";
import { ABRUPTLY, openNode, QUIETLY, subscription, TestNode, WAIT, willOf } from "./testing/nodes";
import { type DueWill, MQTT3_EXPIRY_SECONDS, NEVER_EXPIRES } from "./types";

const text = (value: string) => Buffer.from(value);

describe("a session", () => {
  test("is present only when it was really resumed [MQTT-3.2.2-2, -3]", async () => {
    const node = await openNode();
    const first = (await node.connect("a", { userName: "ann" })).session;
    await first.close(QUIETLY);
    expect(node.recordOf("a")).toMatchObject({ userName: "ann", connection: undefined });
    const second = (await node.connect("a", { expirySeconds: 0 })).session;
    const afterTakeover = (await node.connect("a")).session;
    const clean = (await node.connect("a", { cleanStart: true })).session;
    await clean.close({ ...QUIETLY, expirySeconds: 0 });
    const last = (await node.connect("a")).session;

    const all = [first, second, afterTakeover, clean, last];
    expect(all.map(({ isResumed }) => isResumed)).toEqual([false, true, false, false, false]);
    expect(second.id).toBe(first.id);
    expect(new Set(all.map(({ id }) => id)).size).toBe(4);
  });

  test("that is taken over lets the old connection finish, and then fences it [MQTT-3.1.4-3]", async () => {
    const node = await openNode();
    const old = await node.connect("a");
    await old.session.subscribe([subscription("t")]);
    old.whenEnding = () => old.session.write([["last", text("word")]]);
    const next = await node.connect("a");
    expect(old.ended).toEqual(["takenOver"]);
    expect(next.session.takeValues()).toEqual(new Map([["last", text("word")]]));

    await expect(old.session.write([["last", null]])).rejects.toMatchObject({ code: "OPERATION_REFUSED" });
    await expect(old.session.unsubscribe(["t"])).rejects.toMatchObject({ code: "OPERATION_REFUSED" });
    await old.session.close({ ...ABRUPTLY, expirySeconds: 0 });
    expect(node.subscriptions.match("t", 0).local[0]?.client).toBe(next);
    expect(node.recordOf("a")?.connection).toBeDefined();
  });

  test("goes to exactly one of many that connect at once", async () => {
    const node = await openNode();
    const clients = await Promise.all(Array.from({ length: 20 }, () => node.connect("a")));
    expect(clients.filter(({ ended }) => ended.length === 0)).toHaveLength(1);
    expect(clients.flatMap(({ ended }) => ended)).toHaveLength(19);
  });

  test("keeps its values, subscriptions and queue through a kill, whatever its client id", async () => {
    let node = await openNode();
    const clientId = `../#+ ü\n${"x".repeat(2_000)}`;
    const { session } = await node.connect(clientId);
    await session.subscribe([subscription("live")]);
    expect(session.queue).toBeUndefined();
    await session.subscribe([subscription("a/+", 2, { identifier: 7, starts: { 4: 9 } })]);
    expect(node.broker.queues.topicOf(session.queue as never)?.storage.engine).toBe("kv");
    void session.write([["one", text("1")]]);
    void session.write([["two", text("2")]]);
    await session.write([["one", null]]);

    node = await node.restart();
    const resumed = (await node.connect(clientId)).session;
    expect(resumed).toMatchObject({ isResumed: true, id: session.id, queue: { id: session.queue?.id } });
    expect(resumed.takeValues()).toEqual(new Map([["two", text("2")]]));
    expect(node.subscriptions.find(session.id, "a/+")).toMatchObject({ identifier: 7, starts: { 4: 9 } });
    expect(node.subscriptions.match("a/b", 1).queues).toEqual([resumed.queue]);
  });

  test("can be resumed while the disk refuses messages, so that its backlog can drain", async () => {
    const before = await openNode();
    await (await before.connect("a")).session.subscribe([subscription("t", 1)]);
    const { dataDir } = before.broker;
    const minFreeDiskBytes = 1.5 * before.broker.storageStatus().diskFreeBytes;
    await before.stop();
    await before.broker.close();

    const node = new TestNode(await openTestBroker({ dataDir, minFreeDiskBytes }));
    const { session } = await node.connect("a");
    expect(session.isResumed).toBe(true);
    await expect(publish(node.broker, session.queue, ["refused"])).rejects.toMatchObject({
      code: "DISK_FULL",
    });
  });

  test("leaves nothing behind a clean start", async () => {
    let node = await openNode();
    const { session } = await node.connect("a");
    await session.subscribe([subscription("t", 1)]);
    await session.write([["key", text("value")]]);
    await node.connect("a", { cleanStart: true });
    expect(node.subscriptions.count).toBe(0);
    await vi.waitFor(
      () => expect(node.broker.topics.find(session.id, SESSION_NAMESPACE)).toBeUndefined(),
      WAIT,
    );

    node = await node.restart();
    expect((await node.connect("a")).session.takeValues().size).toBe(0);
    expect(node.queueNames).toEqual([]);
  });

  test("expires on time across a restart, and not early when no timer is long enough", async () => {
    let node = await openNode();
    const expiries = { brief: 1, clean: 0, month: MQTT3_EXPIRY_SECONDS, ever: NEVER_EXPIRES };
    for (const [clientId, expirySeconds] of Object.entries(expiries)) {
      const { session } = await node.connect(clientId, { expirySeconds });
      await session.subscribe([subscription(clientId, 1)]);
      if (clientId !== "clean") await session.close(QUIETLY);
    }
    node = await node.restart();
    await vi.waitFor(() => expect(node.queueNames).toHaveLength(2), WAIT);
    expect(Object.keys(expiries).filter((id) => node.recordOf(id))).toEqual(["month", "ever"]);
    expect(node.subscriptions.count).toBe(2);
  });

  test("that ended just before a crash has its subscriptions and queue swept up", async () => {
    let node = await openNode();
    const kept = (await node.connect("kept")).session;
    const ended = (await node.connect("ended")).session;
    for (const session of [kept, ended]) await session.subscribe([subscription("t", 1)]);
    await node.sessions.table.loadedStateOf("ended")?.records.replace("ended", null);
    await ensureSessionQueue(node.broker.queues, "earlier-session", "kept");

    node = await node.restart();
    await vi.waitFor(() => expect(node.queueNames).toEqual([kept.id]), WAIT);
    expect([...node.subscriptions.subscribers.keys()]).toEqual([kept.id]);
  });
});

describe("a will", () => {
  test("is published on any close but a plain DISCONNECT, as it was given [MQTT-3.1.2-8, -10]", async () => {
    const node = await openNode();
    const seen: DueWill[] = [];
    node.beforeWill = async (will) => void seen.push(will);
    await (await node.connect("a", { will: willOf("quiet") })).session.close(QUIETLY);
    const { session } = await node.connect("a", { will: willOf("abrupt"), userName: "ann" });
    await session.close(ABRUPTLY);
    await session.close(ABRUPTLY);
    await node.connect("a");
    expect(seen).toMatchObject([{ ...willOf("abrupt"), clientId: "a", userName: "ann" }]);
  });

  test("is out before the connection that took over is let in", async () => {
    const node = await openNode();
    node.beforeWill = (will) => will.saveNote(text("takes a sync"));
    await node.connect("a", { will: willOf("offline") });
    await node.connect("a");
    expect(node.wills).toEqual(["offline"]);
  });

  test("that waits is cancelled by a resume, and hastened by the session's end [MQTT-3.1.3-9]", async () => {
    const node = await openNode();
    await (await node.connect("a", { will: willOf("resumed", 60) })).session.close(ABRUPTLY);
    await node.connect("a", { will: willOf("taken over and resumed", 60) });
    await node.connect("a", { will: willOf("clean start", 60) });
    await node.connect("a", { cleanStart: true, expirySeconds: 0, will: willOf("no expiry", 60) });
    await (await node.connect("a", { expirySeconds: 1, will: willOf("expired", 60) })).session.close(
      ABRUPTLY,
    );
    expect(node.wills).toEqual(["clean start", "no expiry"]);
    await vi.waitFor(() => expect(node.wills).toEqual(["clean start", "no expiry", "expired"]), WAIT);
  });

  test("is published once after a kill, at the end of its delay", async () => {
    let node = await openNode();
    await node.connect("a", { will: willOf("at once") });
    await node.connect("b", { will: willOf("delayed", 1) });
    node = await node.restart();
    await vi.waitFor(() => expect(node.wills).toEqual(["at once", "delayed"]), WAIT);
    node = await node.restart();
    for (const id of ["a", "b"]) expect((await node.connect(id)).session.isResumed).toBe(true);
    expect(node.wills).toHaveLength(2);
  });

  test("that was interrupted is tried again with its id and note, and one that is hopeless is not", async () => {
    const node = await openNode();
    const attempts: DueWill[] = [];
    node.beforeWill = async (will) => {
      if (will.clientId === "huge") throw new BrokerError("MESSAGE_TOO_LARGE", "Too large");
      await will.saveNote(text("noted"));
      attempts.push(will);
      throw new BrokerError("OUTCOME_UNKNOWN", "No answer");
    };
    for (const id of ["huge", "a"])
      await (await node.connect(id, { will: willOf(id) })).session.close(ABRUPTLY);
    await vi.waitFor(() => expect(attempts[1]?.note).toEqual(text("noted")), WAIT);

    const next = await node.restart((will) => attempts.unshift(will));
    await vi.waitFor(() => expect(next.wills).toEqual(["a"]), WAIT);
    expect(attempts[0]).toMatchObject({ id: attempts.at(-1)?.id, note: text("noted") });
  });
});
