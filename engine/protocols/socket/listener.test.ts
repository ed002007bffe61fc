import { once } from "node:events";
import { connect } from "node:net";
import { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { silentLogger } from "../../common/logger";
import { startListener } from "./listener";
import { ProtocolError } from "./types";

const MIB = 1024 * 1024;

/** Serves a protocol in which every byte is a frame, handled by `onByte(byte, connection, session)`. */
async function serve(onByte, backpressure = { congested: false }) {
  const watchers = new Set();
  const listener = await startListener({
    protocol: "test",
    host: "127.0.0.1",
    port: 0,
    logger: silentLogger,
    access: {
      watch: (watcher) => watchers.add(watcher) && (() => watchers.delete(watcher)),
      rates: { of() {} },
    },
    backpressure,
    openSession(connection) {
      const session = {
        busy: false,
        frameSize: () => 1,
        onFrame: (bytes, start) => onByte(bytes[start], connection, session),
        onEnding() {},
      };
      return session;
    },
  });
  onTestFinished(() => listener.close());
  return { listener, watchers, dial: () => connect(listener.port, "127.0.0.1") };
}

function echo(byte, connection) {
  connection.output.int8(byte);
  connection.wake();
  return true;
}

test("a taken port is reported in one line", async () => {
  const { port } = (await serve(echo)).listener;
  await expect(startListener({ protocol: "Kafka", host: "127.0.0.1", port })).rejects.toMatchObject({
    code: "CANNOT_START",
    message: `Cannot listen for Kafka on 127.0.0.1:${port}: the port is already in use`,
  });
});

test("a change of access ends the connections whose identity is no longer valid, and tells the others", async () => {
  const identities = [0, 1].map(() => ({ isValid: true, claim: { user: null } }));
  const told = [];
  const { watchers, dial } = await serve((byte, connection, session) => {
    session.onAccessChanged = () => told.push(byte);
    return connection.signIn(identities[byte]) && echo(byte, connection);
  });
  const [revoked, kept] = [dial(), dial()];
  await Promise.all([revoked, kept].map((socket, at) => socket.write(Buffer.of(at)) && once(socket, "data")));

  identities[0].isValid = false;
  for (const watcher of watchers) watcher();
  await once(revoked, "end");
  expect(told).toEqual([1]);
  kept.end(Buffer.of(1));
  expect(await buffer(kept)).toEqual(Buffer.of(1));
});

test("a bad frame ends its own connection after the answers before it, and no other", async () => {
  const { listener, dial } = await serve((byte, connection) => {
    if (byte === 0) throw new ProtocolError("zero");
    return echo(byte, connection);
  });
  const [bystander, offender] = [dial(), dial()];
  offender.write(Buffer.from([1, 0, 2]));
  expect([...(await buffer(offender))]).toEqual([1]);
  await expect.poll(() => listener.connections.size).toBe(1);
  expect([...(await buffer(bystander.end(Buffer.from([3]))))]).toEqual([3]);
});

test("an ended connection stays while its peer still sends, so that no reset takes the last answers", async () => {
  const { listener } = await serve((_byte, connection) => {
    connection.end();
    return true;
  });
  const stream = new Duplex({ read() {}, write: (_bytes, _encoding, done) => done() });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  listener.adopt(stream);
  stream.push(Buffer.of(1));
  await once(stream, "finish");
  for (let step = 0; step < 40; step++) {
    await vi.advanceTimersByTimeAsync(200);
    stream.push(Buffer.of(1));
  }
  expect(stream.destroyed).toBe(false);
  await vi.advanceTimersByTimeAsync(300);
  expect(stream.destroyed).toBe(true);
});

test("frames wait while the broker is congested, even those of a peer that has finished sending", async () => {
  const backpressure = { congested: true, whenClear: vi.fn() };
  const { dial } = await serve(
    (byte, connection) => connection.reserve(1) && echo(byte, connection),
    backpressure,
  );
  const answer = buffer(dial().end(Buffer.from([1, 2, 3])));
  await expect.poll(() => backpressure.whenClear.mock.calls.length).toBe(1);
  backpressure.congested = false;
  backpressure.whenClear.mock.calls[0][0]();
  expect([...(await answer)]).toEqual([1, 2, 3]);
});

test("frames wait while too many bytes are in flight", async () => {
  const refusals = [];
  let taken = 0;
  const { dial } = await serve((_byte, connection) => {
    if (connection.reserve(4 * MIB)) return ++taken > 0;
    refusals.push(connection);
    return false;
  });
  const client = dial().end(Buffer.alloc(3));
  await expect.poll(() => refusals.length).toBeGreaterThan(0);
  expect(taken).toBe(2);
  refusals[0].release(4 * MIB);
  await buffer(client);
  expect(taken).toBe(3);
});

test("a peer that does not read gets no more answers until it does", async () => {
  const payload = Buffer.alloc(MIB);
  let answered = 0;
  const { dial } = await serve((byte, connection) => {
    if (byte === 0) {
      answered++;
      connection.output.bytes(payload);
    }
    return echo(byte, connection);
  });
  const slow = dial().end(Buffer.alloc(100));
  await once(slow, "readable");
  for (let trip = 0; trip < 100; trip++) await buffer(dial().end(Buffer.from([1])));
  expect(answered).toBeLessThan(50);
  expect((await buffer(slow)).length).toBe(100 * (MIB + 1));
});

test("closing waits for work in flight and sends its answer", async () => {
  let finish: () => void;
  const { listener, dial } = await serve((byte, connection, session) => {
    session.busy = true;
    finish = () => {
      session.busy = false;
      echo(byte, connection);
    };
    return true;
  });
  const client = dial();
  client.write(Buffer.from([7]));
  await expect.poll(() => finish).toBeDefined();
  const closed = listener.close();
  await expect(once(dial(), "connect")).rejects.toMatchObject({ code: "ECONNREFUSED" });
  finish();
  expect([...(await buffer(client))]).toEqual([7]);
  await closed;
});
