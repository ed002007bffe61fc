import type { Socket } from "node:net";
import { PassThrough, Writable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { type Random, seeded, seeds } from "../../testing/random";
import { ProtocolError } from "../socket/types";
import { KIND } from "./frames";
import { greet, type Handshake, welcome } from "./handshake";
import { type LinkMessage, readMessage, writeMessage } from "./link-codec";
import { Outbox } from "./outbox";
import { appendOf, inbox } from "./testing/nodes";
import { type Receiver, Wire } from "./wire";

const SELF = { clusterId: "one", nodeId: 1, incarnation: 1, secret: "secret" };

function encode(messages: LinkMessage[]) {
  const outbox = new Outbox();
  const stream = new PassThrough({ highWaterMark: 2 ** 24 });
  // A handshake of one frame.
  outbox.add(KIND.hello);
  for (const message of messages) writeMessage(outbox, message);
  outbox.writeTo(stream);
  return Buffer.from(stream.read());
}

/** A wire on a socket that only counts its writes. */
function fakeWire(shakeHands: (receiver: Receiver) => Handshake<Receiver>) {
  const box = inbox<LinkMessage>();
  const seen = { causes: [] as unknown[], writeCount: 0, read(_bytes: Buffer, _length: number) {} };
  const wire = new Wire({
    openSocket(onRead) {
      seen.read = onRead;
      return new Writable({ writev: (_chunks, done) => done(void seen.writeCount++) }) as Socket;
    },
    shakeHands: () => shakeHands({ onFrame: (...frame) => box.onMessage(readMessage(...frame)) }),
    onClosed: (cause) => seen.causes.push(cause),
  });
  return Object.assign(seen, { wire, messages: box.messages });
}

function* oneFrame(receiver: Receiver): Handshake<Receiver> {
  yield;
  return receiver;
}

async function feed(bytes: Buffer, random: Random, shakeHands = oneFrame) {
  const end = fakeWire(shakeHands);
  for (let at = 0; at < bytes.length; ) {
    const piece = Buffer.from(bytes.subarray(at, at + 1 + random.below(random.pick([4, 100, 5000]))));
    end.read(piece, piece.length);
    piece.fill(0xee);
    at += piece.length;
  }
  await nextTurn();
  return end;
}

const messagesOf = (random: Random) =>
  Array.from({ length: 1 + random.below(12) }, (_, i): LinkMessage => {
    return random.chance(0.5) ? appendOf(i, random.below(300)) : { type: "acks", acks: [[i, 1, 2, 3]] };
  });

function damage(bytes: Buffer, random: Random, from: number) {
  for (let i = random.below(3); i >= 0; i--)
    bytes[from + random.below(bytes.length - from)] ^= 1 + random.below(255);
  return bytes;
}

test("frames are read the same however the stream is cut", async () => {
  for (const random of seeds(100).map(seeded)) {
    const messages = messagesOf(random);
    expect(await feed(encode(messages), random)).toMatchObject({ messages, causes: [] });
  }
});

test("a damaged stream raises only protocol errors, and passes on no damaged records", async () => {
  const causes = [];
  for (const random of seeds(1000).map(seeded)) {
    const messages = messagesOf(random);
    const end = await feed(damage(encode(messages), random, 5), random);
    causes.push(...end.causes);
    const sent = messages.flatMap((message) => ("batch" in message ? message.batch.toString("hex", 17) : []));
    for (const message of end.messages)
      if ("batch" in message) expect(sent).toContain(message.batch.toString("hex", 17));
  }
  expect(causes.length).toBeGreaterThan(100);
  expect(causes.filter((cause) => !(cause instanceof ProtocolError))).toEqual([]);
});

test("a damaged hello raises only protocol errors, and opens nothing", async () => {
  const outbox = new Outbox();
  greet((kind, body) => outbox.add(kind, body), SELF, 1, "link").next();
  outbox.add(KIND.proof, Buffer.alloc(32));
  const stream = new PassThrough();
  outbox.writeTo(stream);
  const bytes = Buffer.from(stream.read());
  for (const random of seeds(500).map(seeded)) {
    const { causes } = await feed(damage(Buffer.from(bytes), random, 0), random, function* () {
      yield* welcome(
        () => {},
        () => SELF,
      );
      throw new Error("Admitted");
    });
    expect(causes.filter((cause) => !(cause instanceof ProtocolError))).toEqual([]);
  }
});

test("the dialler refuses a listener that only echoes its proof", () => {
  const sent: Buffer[] = [];
  const handshake = greet((_kind, body) => sent.push(body), SELF, 2, "calls");
  handshake.next();
  handshake.next([KIND.challenge, Buffer.from("{}")]);
  expect(() => handshake.next([KIND.proof, sent[1] as Buffer])).toThrow("different cluster secrets");
});

test("all that is sent in one turn goes out in one write", async () => {
  const end = await feed(encode([]), seeded(0));
  for (let i = 0; i < 1000; i++) end.wire.send(writeMessage, appendOf(i, 1000));
  await nextTurn();
  expect(end.writeCount).toBe(1);
});
