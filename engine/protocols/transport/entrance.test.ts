import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Duplex } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { makeAuthority } from "../../testing/certificates";
import { recordingLogger } from "../../testing/log";
import { startListener } from "../socket/listener";
import { Certificate } from "./certificate";
import { Entrance } from "./entrance";
import { queueHandshake } from "./handshake-queue";

const folder = mkdtempSync(join(tmpdir(), "braidmq-tls-"));
afterAll(() => rmSync(folder, { recursive: true }));
const { ca, issue } = makeAuthority(folder);
const certificate = new Certificate(issue("server").pem);
const alice = issue("alice").pem;
const HOST = "127.0.0.1";
const HEADER = "PROXY TCP4 192.0.2.7 192.0.2.1 4000 1883\r\n";

const tlsOf = (policy = {}) => ({
  certificate,
  clientAuth: "off",
  logins: [],
  allowsPlaintext: false,
  ...policy,
});
const closed = (socket) =>
  new Promise((resolve) =>
    socket
      .on("error", () => {})
      .resume()
      .on("close", resolve),
  );
const warned = (logger, reason) => expect.poll(() => logger.lines.join()).toContain(reason);

/** Sends back what it gets. */
async function serve(transport) {
  const logger = recordingLogger();
  const opened = [];
  const listener = await startListener({
    protocol: "MQTT",
    host: HOST,
    port: 0,
    transport,
    logger,
    access: { watch: () => () => {}, rates: { of() {} } },
    backpressure: { congested: false },
    openSession(connection) {
      opened.push(connection);
      return {
        busy: false,
        frameSize: (_bytes, at, end) => Math.min(end - at, 6000),
        onFrame(bytes, start, end) {
          connection.signIn({ isValid: true, claim: { user: null } });
          connection.output.sharedBytes(Buffer.from(bytes.subarray(start, end)));
          connection.wake();
          return true;
        },
        onEnding() {},
      };
    },
  });
  onTestFinished(() => listener.close());
  const target = { host: HOST, port: listener.port, allowHalfOpen: false };
  return {
    listener,
    logger,
    opened,
    plain: () => connect(target),
    secure: (options) => connectTls({ ...target, ca, ...options }),
  };
}

test("megabytes come back whole over TLS to clients that send at once, and read late", async () => {
  const { secure } = await serve({ tls: tlsOf() });
  const digest = (bytes) => createHash("sha1").update(bytes).digest("hex");
  await Promise.all(
    [1, 2, 3].map(async () => {
      const sent = randomBytes(6_000_000);
      const socket = secure();
      await new Promise((resolve) => socket.write(sent.subarray(0, 500_000), resolve));
      expect(digest(await buffer(socket.end(sent.subarray(500_000))))).toBe(digest(sent));
    }),
  );
});

test("plain text is refused with a reason, unless the port allows both", async () => {
  const strict = await serve({ tls: tlsOf() });
  await closed(strict.plain().end("hello"));
  await warned(strict.logger, "plain text to a TLS port");
  expect(strict.opened).toEqual([]);

  const { plain, secure } = await serve({ tls: tlsOf({ allowsPlaintext: true }) });
  expect([await text(plain().end("one")), await text(secure().end("two"))]).toEqual(["one", "two"]);
});

test("TLS 1.2 is the oldest, and cannot be renegotiated", async () => {
  const { secure, logger } = await serve({ tls: tlsOf() });
  await closed(secure({ minVersion: "TLSv1", maxVersion: "TLSv1.1", ciphers: "DEFAULT@SECLEVEL=0" }));
  await warned(logger, "TLS failed: unsupported protocol");

  const socket = secure({ maxVersion: "TLSv1.2" });
  await once(socket, "secureConnect");
  socket.renegotiate({}, () => {});
  expect((await once(socket, "error"))[0].message).toContain("no renegotiation");
  socket.destroy();
});

test("a damaged record ends its connection", async () => {
  const { plain, secure, listener } = await serve({ tls: tlsOf() });
  const raw = plain().on("error", () => {});
  const between = new Duplex({ read() {}, write: (chunk, _encoding, done) => raw.write(chunk, done) });
  raw.on("data", (chunk) => between.push(chunk));
  const socket = secure({ socket: between }).on("error", () => {});
  socket.write("hello");
  await once(socket, "data");
  raw.write(Buffer.concat([Buffer.of(0x17, 3, 3, 0, 32), randomBytes(32)]));
  await expect.poll(() => listener.connections.size).toBe(0);
});

test.each(["TLSv1.2", "TLSv1.3"])(
  "with %s, only a certificate of the authority gets in and names a user",
  async (maxVersion) => {
    const required = await serve({ tls: tlsOf({ clientAuth: "required", logins: ["mqtt"] }) });
    const optional = await serve({ tls: tlsOf({ clientAuth: "optional", logins: ["kafka"] }) });
    const stranger = { ...makeAuthority(folder, "other").issue("alice").pem, ca };
    for (const { secure, logger } of [required, optional]) {
      for (const pem of [stranger, issue("old", { days: -1 }).pem])
        await closed(secure({ ...pem, maxVersion }).end("x"));
      await warned(logger, "not trusted: certificate has expired");
    }
    await closed(required.secure({ maxVersion }).end("x"));
    await warned(required.logger, "did not return a certificate");
    expect([...required.opened, ...optional.opened]).toEqual([]);

    for (const pem of [alice, issue("twice", { subject: "/CN=alice/CN=admin" }).pem]) {
      expect(await text(required.secure({ ...pem, maxVersion }).end("x"))).toBe("x");
    }
    for (const pem of [alice, {}])
      expect(await text(optional.secure({ ...pem, maxVersion }).end("x"))).toBe("x");
    expect([...required.opened, ...optional.opened].map((each) => each.certificateName)).toEqual([
      "alice",
      undefined,
      undefined,
      undefined,
    ]);
  },
);

test("a resumed session keeps its certificate, and gains none", async () => {
  const open = await serve({ tls: tlsOf() });
  const required = await serve({ tls: tlsOf({ clientAuth: "required", logins: ["mqtt"] }) });
  const sessionOf = async (socket) =>
    (await Promise.all([once(socket, "session"), text(socket.end("x"))]))[0][0];
  await closed(required.secure({ session: await sessionOf(open.secure()) }).end("x"));
  expect(required.opened).toEqual([]);

  const resumed = required.secure({ session: await sessionOf(required.secure(alice)) });
  await once(resumed, "secureConnect");
  expect(resumed.isSessionReused()).toBe(true);
  await text(resumed.end("x"));
  expect(required.opened.map((each) => each.certificateName)).toEqual(["alice", "alice"]);
});

test("a trusted proxy's header gives the address, whole or in pieces, before plain text or TLS", async () => {
  const { plain, secure, opened } = await serve({
    proxies: ["127.0.0.0/8"],
    tls: tlsOf({ allowsPlaintext: true }),
  });
  expect(await text(plain().end(`${HEADER}one`))).toBe("one");
  const socket = plain().setNoDelay();
  for (const letter of HEADER)
    await new Promise((resolve) => socket.write(letter, () => setImmediate(resolve)));
  expect(await text(secure({ socket }).end("two"))).toBe("two");
  expect(opened.map(({ client }) => client.address)).toEqual(
    Array(2).fill({ host: "192.0.2.7", port: 4000 }),
  );
});

test("a trusted proxy must send the header, and nobody else may", async () => {
  const trusting = await serve({ proxies: [HOST] });
  await closed(trusting.plain().end("hello"));
  await warned(trusting.logger, "sent no PROXY header");

  const { plain, logger, opened } = await serve({ proxies: ["192.0.2.1"] });
  await closed(plain().end(`${HEADER}one`));
  await warned(logger, "sent a PROXY header");
  expect(await text(plain().end("two"))).toBe("two");
  expect([...trusting.opened, ...opened].map(({ client }) => client.address.host)).toEqual([HOST]);
});

async function stalling(limits) {
  const logger = recordingLogger();
  const entrance = new Entrance({
    protocol: "test",
    transport: { proxies: [HOST], tls: tlsOf() },
    logger,
    serve: (socket) => socket.destroy(),
    ...limits,
  });
  const server = createServer({ pauseOnConnect: true }, entrance.take);
  await once(server.listen(0, HOST), "listening");
  onTestFinished(() => server.close());
  async function stall(start) {
    const socket = connect(server.address().port, HOST);
    const ended = closed(socket);
    socket.write(start);
    await once(server, "connection");
    return { socket, ended };
  }
  return { entrance, logger, stall };
}

test("a connection that stalls at any step of opening is closed", async () => {
  const { logger, stall } = await stalling({ timeLimitMs: 100 });
  for (const start of [
    "",
    "PROXY TCP4",
    HEADER,
    `${HEADER}\x16\x03\x01\x01\x00`,
    `${HEADER}\x16\x03\x01\x00\x01\x01`,
  ]) {
    await (await stall(start)).ended;
  }
  await warned(logger, "did not finish opening in 0.1 s");
});

test("a handshake that waited for its turn gets the whole time limit", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { plain, secure, opened, listener } = await serve({ tls: tlsOf() });
  const raw = plain();
  let flights = 0;
  const slow = new Duplex({
    read() {},
    write(chunk, _encoding, done) {
      if (++flights <= 2) vi.advanceTimersByTime(6000);
      raw.write(chunk, done);
    },
  });
  raw.on("data", (chunk) => slow.push(chunk));
  while (vi.getTimerCount() === 0) await new Promise(setImmediate);
  const socket = secure({ socket: slow });
  socket.write("x");
  await Promise.race([once(socket, "data"), once(raw, "close")]);
  vi.useRealTimers();
  raw.destroy();
  expect([opened.length, listener.connections.size]).toEqual([1, 1]);
});

test("past the limit the oldest opening connection gives way, and a stop closes the rest", async () => {
  const { entrance, stall } = await stalling({ maxArrivals: 2, timeLimitMs: 600_000 });
  const [first, ...others] = [await stall(""), await stall(""), await stall("")];
  await first.ended;
  expect(others.map(({ socket }) => socket.destroyed)).toEqual([false, false]);
  entrance.close();
  await Promise.all(others.map(({ ended }) => ended));
});

test("the loop turns between slow handshakes, which keep their order", async () => {
  const events = [];
  const handshake = (name) => () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25);
    events.push(name);
    setImmediate(() => events.push("turn"));
  };
  const [, leave] = ["a", "gone", "b"].map((name) => queueHandshake(handshake(name)));
  leave();
  await expect.poll(() => events).toEqual(["a", "turn", "b", "turn"]);
});
