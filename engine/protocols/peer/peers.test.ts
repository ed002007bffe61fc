import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import type { Link, PeerIdentity } from "../../cluster/peers";
import type { Append, FollowerMessage, LeaderMessage } from "../../cluster/replication/messages";
import { BrokerError } from "../../common/errors";
import { silentLogger } from "../../common/logger";
import { startProxy } from "../../testing/proxy";
import { startPeers } from "./index";
import { appendOf, inbox, network } from "./testing/nodes";

const START: FollowerMessage = { type: "start", session: 1 };
const MIB = 1024 * 1024;
const never = () => new Promise(() => {});

/** Node 1 follows node 2, through a proxy if asked. */
async function linked({ heartbeatMs = 1000, proxied = false } = {}) {
  const net = network({ heartbeatMs });
  const [follower, leader] = [await net.start(1), await net.start(2)];
  const proxy = await startProxy(leader.port);
  if (proxied) net.place(2, proxy.port);
  const [atFollower, atLeader] = [inbox<LeaderMessage>(), inbox<FollowerMessage>()];
  const accepted = new Promise<[PeerIdentity, Link<LeaderMessage>]>((resolve) =>
    leader.accept((...opened) => {
      resolve(opened);
      return atLeader;
    }),
  );
  const toLeader = follower.connect(2, atFollower);
  toLeader.send(START);
  const [identity, toFollower] = await accepted;
  await expect.poll(() => atLeader.messages, { interval: 5 }).toEqual([START]);
  return { follower, leader, proxy, identity, toLeader, toFollower, atFollower, atLeader };
}

describe("a link", () => {
  test("names the follower, and carries messages of every size in order", async () => {
    const { identity, toFollower, atFollower } = await linked();
    const sent = [0, 100, 300_000, 1, 5 * MIB, 70_000, 64 * MIB - 61, 9].flatMap(
      (size, i): LeaderMessage[] => [appendOf(i, size), { type: "refused", session: i, reason: "größer\n" }],
    );
    for (const message of sent) toFollower.send(message);

    await expect.poll(() => atFollower.messages.length).toBe(sent.length);
    expect(identity).toEqual({ nodeId: 1, incarnation: 10 });
    for (const [i, { batch, ...fields }] of (sent as Append[]).entries()) {
      const { batch: received, ...receivedFields } = atFollower.messages[i] as Append;
      expect(receivedFields).toEqual(fields);
      expect(batch === received || batch.equals(received)).toBe(true);
    }
  });

  test("copies a batch as it is sent, and keeps it intact behind a backlog", async () => {
    const { toFollower, atFollower } = await linked();
    for (let i = 0; i < 400; i++) {
      const append = appendOf(i, 50_000);
      toFollower.send(append);
      append.batch.fill(0);
      if (i % 40 === 0) await sleep(0);
    }
    await expect.poll(() => atFollower.messages.length).toBe(400);
    const isIntact = (append: Append, i: number) => append.batch.equals(appendOf(i, 50_000).batch);
    expect((atFollower.messages as Append[]).every(isIntact)).toBe(true);
  });

  test("delivers what was sent before it closed, and tells each end once, later", async () => {
    const { toLeader, atFollower, atLeader } = await linked();
    toLeader.send(START);
    toLeader.close();
    toLeader.close();
    toLeader.send(START);
    expect(atFollower.closedCount).toBe(0);
    await expect.poll(() => [atFollower.closedCount, atLeader.closedCount]).toEqual([1, 1]);
    expect(atLeader.messages).toEqual([START, START]);
  });

  test("closes on a batch that fails its checksum", async () => {
    const { follower, toFollower, atFollower } = await linked();
    const append = appendOf(1, 100);
    append.batch[90] = 0;
    toFollower.send(append);
    await expect.poll(() => atFollower.closedCount).toBe(1);
    expect(atFollower.messages).toEqual([]);
    expect(follower.log).toEqual([expect.stringContaining("damaged batch")]);
  });

  test("closes when its handler throws, or a message is too large to send", async () => {
    const first = await linked();
    first.atLeader.onMessage = () => expect.unreachable("a bug");
    first.toLeader.send(START);
    const second = await linked();
    second.toFollower.send(appendOf(1, 65 * MIB));
    await expect.poll(() => [first.atFollower.closedCount, second.atFollower.closedCount]).toEqual([1, 1]);
    expect([...first.leader.log, ...second.leader.log]).toEqual([
      expect.stringContaining("a bug"),
      expect.stringContaining("more than one node may send"),
    ]);
  });

  test("outlives idleness and a pause of its own process, but not the other's silence", async () => {
    const { proxy, atFollower, atLeader } = await linked({ heartbeatMs: 50, proxied: true });
    await sleep(500);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
    await sleep(100);
    expect([atFollower.closedCount, atLeader.closedCount]).toEqual([0, 0]);

    proxy.blocked = true;
    await expect.poll(() => [atFollower.closedCount, atLeader.closedCount]).toEqual([1, 1]);
  });

  test("to a node that is unknown, stopped or not yet accepting closes later", async () => {
    const net = network();
    const follower = await net.start(1);
    await (await net.start(3)).close();
    await net.start(4);
    const box = inbox();
    for (const nodeId of [2, 3, 4]) follower.connect(nodeId, box).send(START);
    expect(box.closedCount).toBe(0);
    await expect.poll(() => box.closedCount).toBe(3);
    expect(follower.log).toEqual([]);
  });
});

describe("a call", () => {
  async function pair(heartbeatMs = 1000) {
    const net = network({ heartbeatMs });
    const [caller, callee] = [await net.start(1), await net.start(2)];
    callee.serve("echo", (request) => request);
    callee.serve("hang", never);
    return { net, caller, callee };
  }

  test("keeps Buffers, Maps and undefined, and is not held up by a slow one", async () => {
    const { caller } = await pair();
    const slow = expect(caller.call(2, "hang", 0, 300)).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
    const requests = Array.from({ length: 200 }, (_, i) => ({
      bytes: Buffer.alloc(i, i),
      map: new Map([[i, undefined]]),
    }));
    const results = [];
    for (const request of requests) results.push(await caller.call(2, "echo", request));
    expect(results).toEqual(requests);
    expect(await caller.call(2, "echo", undefined)).toBeUndefined();
    await slow;
  });

  test("keeps a BrokerError's code, and reports any other error as a bug", async () => {
    const { caller, callee } = await pair();
    callee.serve("refuse", () => Promise.reject(new BrokerError("NOT_LEADER", "Not here")));
    callee.serve("crash", () => () => "cannot be cloned");
    await expect(caller.call(2, "refuse", 0)).rejects.toEqual(new BrokerError("NOT_LEADER", "Not here"));
    await expect(caller.call(2, "crash", 0)).rejects.toThrow(/On node 2: .* could not be cloned/);
    expect(callee.log).toHaveLength(1);
  });

  test("that is too large, or whose answer is, fails alone", async () => {
    const { caller, callee } = await pair();
    const large = Buffer.allocUnsafe(65 * MIB);
    callee.serve("large", () => large);
    await expect(caller.call(2, "echo", large)).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE" });
    await expect(caller.call(2, "large", 0)).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE" });
    expect(await caller.call(2, "echo", 1)).toBe(1);
  });

  test("to the node itself runs the handler directly", async () => {
    const { callee } = await pair();
    const request = { run() {} };
    expect(await callee.call(2, "echo", request)).toBe(request);
  });

  test("that surely did not run is NODE_UNREACHABLE", async () => {
    const { net, caller, callee } = await pair();
    await (await net.start(4)).close();
    await net.start(5, { begun: false });
    const proxy = await startProxy(callee.port);
    proxy.blocked = true;
    net.place(6, proxy.port);
    const calls = [
      caller.call(6, "echo", 0, 50),
      ...[1, 2, 3, 4, 5].map((id) => caller.call(id, "unknown", 0)),
    ];
    const codes = await Promise.all(calls.map((call) => call.catch((error) => error.code)));
    expect(codes).toEqual(Array(6).fill("NODE_UNREACHABLE"));
  });

  test.each(["breaks", "falls silent", "is to a replaced process"])(
    "is OUTCOME_UNKNOWN when its connection %s, and the next one dials again",
    async (fault) => {
      const { net, caller, callee } = await pair(fault === "falls silent" ? 50 : 60_000);
      const proxy = await startProxy(callee.port);
      net.place(2, proxy.port);
      await caller.call(2, "echo", 0);
      const outcome = caller.call(2, "hang", 0, 600_000).catch((error) => error.code);
      if (fault === "breaks") proxy.cut();
      else proxy.blocked = true;
      if (fault === "is to a replaced process") {
        net.place(2, callee.port, 21);
        await caller.call(2, "echo", 0);
      }
      expect(await outcome).toBe("OUTCOME_UNKNOWN");
      proxy.blocked = false;
      expect(await caller.call(2, "echo", 1)).toBe(1);
    },
  );
});

describe("the handshake", () => {
  test.each([
    ["different cluster secrets", { secret: "other" }, 2],
    ["different clusters", { clusterId: "other" }, 2],
    ["Another node listens", {}, 3],
  ])("refuses, and both ends log it once: %s", async (reason, options, wanted) => {
    const net = network();
    const [caller, callee] = [await net.start(1), await net.start(2, options)];
    net.place(wanted, callee.port);
    const handler = vi.fn();
    callee.serve("run", handler);
    callee.accept(handler);
    for (let i = 0; i < 10; i++) {
      const refusal = { code: "NODE_UNREACHABLE", message: expect.stringContaining(reason) };
      await expect(caller.call(wanted, "run", 0)).rejects.toMatchObject(refusal);
      await new Promise<void>((onClosed) => caller.connect(wanted, { onMessage() {}, onClosed }).send(START));
    }
    expect(handler).not.toHaveBeenCalled();
    expect([caller.log, callee.log]).toEqual(Array(2).fill([expect.stringContaining(reason)]));
  });

  test("never sends the secret, and a recording of it admits nobody", async () => {
    const { leader, proxy, atLeader } = await linked({ proxied: true });
    const recording = proxy.connections[0]?.sent as string;
    expect(recording).not.toContain("secret");
    await once(connect(leader.port, "127.0.0.1").end(recording, "latin1").resume(), "close");
    await expect.poll(() => leader.log).toEqual([expect.stringContaining("different cluster secrets")]);
    expect(atLeader.messages).toEqual([START]);
  });

  test.each([
    ["fell silent", Buffer.alloc(0)],
    ["impossible size", Buffer.from([0, 0, 4, 0])],
    ["impossible size", Buffer.from("GET / HTTP/1.1\r\n\r\n")],
    ["does not follow the handshake", Buffer.from([0, 0, 0, 5, 5])],
    ["different versions", Buffer.from('\0\0\0\x12\x01{"version":2}')],
  ])("drops a stranger: %s", async (reason, bytes) => {
    const node = await network({ heartbeatMs: reason === "fell silent" ? 20 : 1000 }).start(1);
    const socket = connect(node.port, "127.0.0.1").resume();
    socket.write(bytes);
    await once(socket, "close");
    await expect.poll(() => node.log).toEqual([expect.stringContaining(reason)]);
  });
});

test("a port that is taken fails the start", async () => {
  const { port } = await network().start(1);
  await expect(
    startPeers({ bindHost: "127.0.0.1", port, secret: "s", logger: silentLogger }),
  ).rejects.toMatchObject({
    code: "CANNOT_START",
    message: expect.stringContaining("already in use"),
  });
});
