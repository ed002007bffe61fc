import fc from "fast-check";
import { generate, type IPublishPacket, parser } from "mqtt-packet";
import { expect, test } from "vitest";
import { BatchBuilder } from "../../../records/batch-builder";
import { RecordCursor } from "../../../records/record-cursor";
import { Output } from "../../socket/output";
import { StoredMessage } from "../records/stored-message";
import { writeFields } from "../records/write-record";
import { startTestMqtt } from "../testing/fixture";
import { bytesOf, field, packet, sized } from "../testing/packets";
import {
  readAckReason,
  readConnect,
  readDialect,
  readDisconnect,
  readSubscribe,
  readUnsubscribe,
} from "./control-packets";
import { MqttError } from "./errors";
import { PacketReader, packetSizeAt } from "./packet-reader";
import { PublishPacket } from "./publish-packet";
import { PublishWriter } from "./publish-writer";
import { TopicName } from "./topic-name";

const topic = field("t");
const CONNECT = packet(
  0x10,
  field("MQTT"),
  5,
  0xee,
  0,
  9,
  sized(0x11, 0, 0, 0, 9, 0x26, field("a"), field("b")),
  field("id"),
  sized(0x18, 0, 0, 0, 1, 0x08, field("r")),
  topic,
  field("will"),
  field("user"),
  field("secret"),
);
const SAMPLES = [
  CONNECT,
  packet(
    0x32,
    topic,
    0,
    1,
    sized(
      1,
      1,
      2,
      0,
      0,
      0,
      9,
      3,
      field("c"),
      8,
      field("r"),
      9,
      field([0]),
      0x23,
      0,
      1,
      0x26,
      field("é"),
      field(""),
    ),
    7,
  ),
  packet(0x35, field("a/b"), 0, 2, sized(), 1, 2, 3),
  packet(0x82, 0, 1, sized(0x0b, 0x81, 1), field("a/#"), 0x2d, field("$share/g/+"), 1),
  packet(0xa2, 0, 1, sized(), field("a/#")),
  packet(0x62, 0, 2, 0x92, sized(0x1f, field("why"))),
  packet(0x40, 0, 1),
  packet(0xc0),
  packet(0xe0, 4, sized(0x11, 0, 0, 0, 0)),
];

/** A sample with some bytes changed, and perhaps cut short. */
const mutants = fc
  .tuple(fc.constantFrom(...SAMPLES), fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 }), fc.nat(3))
  .map(([sample, changes, cut]) => {
    const bytes = Buffer.from(sample);
    for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
    return cut === 3 ? packet(bytes[0] as number, bytes.subarray(2, -1)) : bytes;
  });

test("each breach ends the connection with its reason, and stores nothing", async () => {
  const { connect, broker } = await startTestMqtt();
  const cases = {
    "[MQTT-1.5.4-1] bad UTF-8": [packet(0x30, field([0xc3, 0x28]), 0), 0x81],
    "[MQTT-1.5.4-1] a surrogate": [packet(0x30, field([0xed, 0xa0, 0x80]), 0), 0x81],
    "[MQTT-1.5.4-1] an overlong slash": [packet(0x82, 0, 1, 0, field([0xc0, 0xaf]), 0), 0x81],
    "[MQTT-1.5.4-2] a null in a topic": [packet(0x30, field("a\0"), 0), 0x81],
    "[MQTT-1.5.4-2] a null in a property": [packet(0x30, topic, sized(0x26, field("a"), field("\0"))), 0x81],
    "a length of five bytes": [Buffer.of(0x30, 0x80, 0x80, 0x80, 0x80, 1), 0x81],
    "a size beyond the limit, before its bytes come": [Buffer.of(0x30, 0x80, 0x80, 0x80, 0x08), 0x95],
    "[MQTT-2.1.3-1] reserved flags of SUBSCRIBE": [packet(0x80, 0, 1, 0, topic, 0), 0x81],
    "[MQTT-3.6.1-1] reserved flags of PUBREL": [packet(0x60, 0, 1), 0x81],
    "[MQTT-2.1.3-1] reserved flags of PINGREQ": [packet(0xc1), 0x81],
    "[MQTT-2.2.1-3] packet id 0": [packet(0x32, topic, 0, 0, 0), 0x82],
    "[MQTT-3.1.0-2] a second CONNECT": [CONNECT, 0x82],
    "[MQTT-3.3.1-2] DUP at QoS 0": [packet(0x38, topic, 0), 0x81],
    "[MQTT-3.3.1-4] QoS 3": [packet(0x36, topic, 0, 1, 0), 0x81],
    "[MQTT-3.3.2-2] a wildcard in a topic": [packet(0x30, field("a/+"), 0), 0x90],
    "[MQTT-3.3.2-8] alias 0": [packet(0x30, topic, sized(0x23, 0, 0)), 0x94],
    "[MQTT-3.3.2-9] an alias above the maximum": [packet(0x30, topic, sized(0x23, 4, 1)), 0x94],
    "[MQTT-3.3.2-14] a wildcard in a response topic": [packet(0x30, topic, sized(8, field("#"))), 0x82],
    "[MQTT-3.3.4-6] a subscription identifier": [packet(0x30, topic, sized(0x0b, 1)), 0x81],
    "no topic and no alias": [packet(0x30, field(""), 0), 0x82],
    "a property twice": [packet(0x30, topic, sized(1, 0, 1, 0)), 0x82],
    "payload format 2": [packet(0x30, topic, sized(1, 2)), 0x82],
    "a property that runs into the payload": [packet(0x30, topic, 1, 1, 0), 0x81],
    "a topic that runs past the end": [packet(0x30, 0, 9, 0x61), 0x81],
    "[MQTT-3.8.3-2] no filter": [packet(0x82, 0, 1, 0), 0x82],
    "[MQTT-3.8.3-4] No Local on a share": [packet(0x82, 0, 1, 0, field("$share/g/a"), 4), 0x82],
    "[MQTT-3.8.3-5] reserved options": [packet(0x82, 0, 1, 0, topic, 0x40), 0x81],
    "Retain Handling 3": [packet(0x82, 0, 1, 0, topic, 0x30), 0x82],
    "subscription identifier 0": [packet(0x82, 0, 1, sized(0x0b, 0), topic, 0), 0x82],
    "[MQTT-3.10.3-2] nothing to unsubscribe": [packet(0xa2, 0, 1, 0), 0x82],
    "a PINGREQ with a body": [packet(0xc0, 0), 0x81],
    "a server's packet": [packet(0xd0), 0x81],
    AUTH: [packet(0xf0), 0x82],
  } as const;
  for (const [name, [bytes, reasonCode]] of Object.entries(cases)) {
    const client = await connect();
    client.send(bytes, client.publishPacket("behind", "x"));
    const properties = { reasonString: expect.any(String) };
    expect(await client.rest(), name).toMatchObject([{ cmd: "disconnect", reasonCode, properties }]);
  }
  expect(broker.topics.count).toBe(0);
});

test("[MQTT-1.5.4-3] a byte order mark is kept, and 3.1 may set DUP on SUBSCRIBE", async () => {
  const { connect } = await startTestMqtt();
  const client = await connect({ protocolVersion: 3 });
  client.send(packet(0x8a, 0, 1, field("\ufeffa"), 0));
  await client.next("suback");
  client.send(client.publishPacket("a", "without"), client.publishPacket("\ufeffa", "with"));
  expect(await client.message()).toMatchObject({ topic: "\ufeffa", payload: "with" });
});

test("a damaged packet is read or refused, with no other error and no read beyond its end", () => {
  const readers: Record<number, (reader: PacketReader, version: 4 | 5) => unknown> = {
    1: (reader) => readConnect(reader, readDialect(reader)),
    4: (reader, version) => [reader.packetId(), readAckReason(reader, version)],
    6: (reader, version) => [reader.packetId(), readAckReason(reader, version)],
    8: (reader, version) => readSubscribe(reader, { version, isBridge: false }),
    10: readUnsubscribe,
    14: readDisconnect,
  };
  const outcomeOf = (mutant: Buffer, version: 4 | 5, filler: number) => {
    const bytes = bytesOf(mutant, Buffer.alloc(64, filler));
    try {
      const size = packetSizeAt(bytes, 0, mutant.length);
      if (size === 0 || size > mutant.length) return "short";
      const type = (bytes[0] as number) >> 4;
      if (type === 3) return { ...new PublishPacket().read(bytes, 0, size, version), bytes: undefined };
      return readers[type]?.(new PacketReader().open(bytes, 0, size), version);
    } catch (error) {
      if (error instanceof MqttError) return error.message;
      throw error;
    }
  };
  const property = fc.property(mutants, fc.constantFrom<4 | 5>(4, 5), (mutant, version) => {
    expect(outcomeOf(mutant, version, 0)).toEqual(outcomeOf(mutant, version, 0xff));
  });
  fc.assert(property, { seed: 1, numRuns: 10_000 });
});

test("damaged streams, cut anywhere, cost only their own connections", async () => {
  const { connect } = await startTestMqtt();
  const bystander = await connect();
  const streams = fc.sample(fc.tuple(fc.array(mutants, { minLength: 1, maxLength: 6 }), fc.nat()), {
    seed: 1,
    numRuns: 150,
  });
  await Promise.all(
    streams.map(async ([packets, cut]) => {
      const client = await connect();
      const bytes = bytesOf(packets);
      await new Promise((resolve) => client.socket.write(bytes.subarray(0, cut % bytes.length), resolve));
      client.socket.end(bytes.subarray(cut % bytes.length));
      await client.closed;
    }),
  );
  await bystander.publish("after", "x", { qos: 1 });
});

test("any PUBLISH comes out of its record as another implementation wrote it", () => {
  const text = fc.string({ unit: "grapheme", maxLength: 40 }).filter((each) => !each.includes("\0"));
  const name = text.filter((each) => /^[^#+]+$/.test(each));
  const binary = fc
    .oneof(fc.uint8Array(), fc.uint8Array({ minLength: 4000, maxLength: 4200 }))
    .map((each) => Buffer.from(each));
  const userName = fc.oneof(name, fc.constantFrom("mqtt.retain", "mqtt.user.x", "mqtt.", "id"));
  const properties = fc.record(
    {
      payloadFormatIndicator: fc.boolean(),
      contentType: text,
      responseTopic: name,
      correlationData: binary,
      userProperties: fc.dictionary(userName, name, { minKeys: 1, noNullPrototype: true }),
    },
    { requiredKeys: [] },
  );
  const parse = (bytes: Buffer) => {
    let parsed: unknown;
    parser({ protocolVersion: 5 })
      .on("packet", (each) => {
        parsed = each;
      })
      .parse(bytes);
    return parsed;
  };
  const property = fc.property(name, binary, properties, (topic, payload, properties) => {
    const sent = {
      cmd: "publish",
      topic,
      payload,
      properties,
      qos: 1,
      messageId: 7,
      dup: false,
      retain: false,
    };
    const bytes = generate(sent as IPublishPacket, { protocolVersion: 5 });
    const read = new PublishPacket().read(bytes, 0, bytes.length, 5);
    const builder = new BatchBuilder();
    builder.begin(0);
    writeFields(builder, TopicName.at(bytes, read.topicStart, read.topicEnd), read);
    builder.end();
    const record = new RecordCursor(builder.seal());
    record.next();
    const output = new Output();
    const key = TopicName.of(`${record.key()}`);
    new PublishWriter(output, { version: 5 }).write(key, new StoredMessage().read(record), 2, 7, []);
    expect(parse(Buffer.concat(output.chunks()))).toEqual(parse(bytes));
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
