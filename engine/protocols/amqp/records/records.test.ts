import { describe, expect, test } from "vitest";
import { BatchBuilder } from "../../../records/batch-builder";
import { buildBatch, buildBatchAs } from "../../../records/build-batch";
import { RecordCursor, recordAt } from "../../../records/read-records";
import { WRITER } from "../../../records/writer";
import { seeded, seeds } from "../../../testing/random";
import { damage, encodeProperties, someBytes, someProperties, someTable, someValue } from "../testing/fields";
import { ByteReader } from "../wire/bytes";
import { encodeTable, longField, readEntries, textField } from "../wire/field-table";
import { PROPERTIES, PropertyRanges } from "../wire/properties";
import { HeaderBlock } from "./header-block";
import { HEADER_NAMES } from "./layout";
import { messageOf, recordOf, withoutUnvouched } from "./message";
import { delayMsOf, expirationMsOf, priorityOf } from "./readers";
import { RecordContent } from "./record-content";

const text = (value) => Buffer.from(value);
const content = new RecordContent();

function cursorOn(batch) {
  const cursor = new RecordCursor(batch);
  cursor.next();
  return cursor;
}

function store(properties, exchange = "ex", routingKey = "key") {
  const bytes = encodeProperties(properties);
  const [ranges, block, builder] = [new PropertyRanges(), new HeaderBlock(), new BatchBuilder()];
  ranges.parse(bytes, 0, bytes.length);
  block.setRoute(
    new ByteReader(
      Buffer.concat([exchange, routingKey].flatMap((each) => [Buffer.of(each.length), text(each)])),
    ),
  );
  block.setProperties(ranges);
  builder.begin(0, WRITER.amqp);
  builder.field(null);
  builder.field(text("body"));
  block.appendTo(builder);
  builder.end();
  return builder.seal();
}

const foreign = (headers, key = null) =>
  buildBatch([{ key, value: null, timestamp: 0, headers: headers.map(([key, value]) => ({ key, value })) }]);

function deliver(batch, { deliveryCount = 0, maxBytes = 131_052, queue = "jobs" } = {}) {
  content.read(cursorOn(batch), queue, deliveryCount, maxBytes);
  const route = new ByteReader(content.route.toBuffer());
  const bytes = content.properties.toBuffer();
  const ranges = new PropertyRanges();
  ranges.parse(bytes, 0, bytes.length);
  expect(bytes.length).toBeLessThanOrEqual(maxBytes);
  const properties = {};
  PROPERTIES.forEach(({ name, type }, at) => {
    if (!ranges.has(at)) return;
    const value = bytes.subarray(ranges.startOf(at), ranges.endOf(at));
    if (type === "table") properties[name] = readEntries(ranges.readerOf(at));
    else if (type === "timestamp") properties[name] = value.readBigUInt64BE();
    else properties[name] = type === "octet" ? value[0] : value;
  });
  return { exchange: route.shortString(), routingKey: route.shortString(), properties };
}

function rewritten(batch) {
  const cursor = cursorOn(batch);
  const message = messageOf(withoutUnvouched(recordAt(cursor), cursor.attributes), "jobs");
  return buildBatchAs(WRITER.amqp, [recordOf(message, 0)]);
}

describe("a message that AMQP wrote", () => {
  test("is stored as readable headers", () => {
    const headers = new Map([
      ["trace", textField("abc")],
      ["retries", { type: "byte", value: 3 }],
      ["amqp.priority", textField("9")],
      ["BCC", { type: "array", value: [] }],
    ]);
    const record = recordAt(
      cursorOn(store({ "content-type": text("text/plain"), "delivery-mode": 2, timestamp: 17n, headers })),
    );
    expect([record.key, record.value]).toEqual([null, text("body")]);
    expect(record.headers.map(({ key, value }) => [key, value.toString("latin1")])).toEqual([
      ["amqp.exchange", "ex"],
      ["amqp.routing-key", "key"],
      ["amqp.content-type", "text/plain"],
      ["amqp.delivery-mode", "2"],
      ["amqp.timestamp", "17"],
      ["trace", "abc"],
      ["amqp.bcc", "\x03BCCA\0\0\0\0"],
      ["amqp.headers", "\x07retriesb\x03\x0damqp.priorityS\0\0\0\x019"],
    ]);
  });

  test("with no properties and the default exchange costs one header", () => {
    expect(recordAt(cursorOn(store({}, ""))).headers).toEqual([
      { key: "amqp.routing-key", value: text("key") },
    ]);
  });

  test("comes out as it went in, also by way of an editable message", () => {
    for (const seed of seeds(400)) {
      const properties = someProperties(seeded(seed));
      const batch = store(properties);
      const expected = { exchange: "ex", routingKey: "key", properties };
      for (const each of [batch, batch, rewritten(batch)])
        expect(deliver(each), `seed ${seed}`).toEqual(expected);
    }
  });

  test("shows BCC to an editor and never to a consumer", () => {
    const bcc = { type: "array", value: [textField("secret")] };
    const batch = rewritten(store({ headers: new Map([["BCC", bcc]]) }));
    expect(messageOf(recordAt(cursorOn(batch)), "jobs").headers.get("BCC")).toEqual(bcc);
    expect(deliver(batch).properties).toEqual({ headers: new Map() });
  });

  test("gets a delivery count only when there is one, in place of any that it came with", () => {
    for (const own of [[], [["x-delivery-count", longField(7)]], [["x-delivery-count", textField("7")]]]) {
      const batch = store({ headers: new Map(own) });
      const counts = [0, 2, 0].map((deliveryCount) =>
        deliver(batch, { deliveryCount }).properties.headers.get("x-delivery-count"),
      );
      expect(counts).toEqual([own[0]?.[1], longField(2), own[0]?.[1]]);
    }
  });
});

describe("a record that another protocol wrote", () => {
  test("takes nothing from the one before it that has another key, queue or writer", () => {
    const keys = ["a", "a", "b", "", null, "a"];
    const routes = keys.map((key) => deliver(foreign([], key === null ? null : text(key))).routingKey);
    expect(routes).toEqual(keys.map((key) => key ?? "jobs"));
    for (const queue of ["one", "two"]) expect(deliver(foreign([]), { queue }).routingKey).toBe(queue);

    const vouched = store({ "user-id": text("ann") });
    expect(deliver(vouched).properties).toEqual({ "user-id": text("ann") });
    expect(deliver(buildBatch([recordAt(cursorOn(vouched))])).properties).toEqual({});
  });

  test("has its key as the routing key, or else the queue's name", () => {
    expect(deliver(foreign([], text("sensors/1")))).toEqual({
      exchange: "",
      routingKey: "sensors/1",
      properties: {},
    });
    expect(deliver(foreign([])).routingKey).toBe("jobs");
    expect(deliver(foreign([], Buffer.of(0xff)))).toMatchObject({
      routingKey: "jobs",
      properties: { headers: new Map([["x-record-key", { type: "binary", value: Buffer.of(0xff) }]]) },
    });
  });

  test("can set properties, and a value that breaks their rules is only a header", () => {
    const headers = [
      ["amqp.content-type", text("a/b")],
      ["amqp.priority", text("256")],
      ["amqp.headers", text("junk")],
      ["none", null],
    ];
    expect(deliver(foreign(headers)).properties).toEqual({
      "content-type": text("a/b"),
      headers: new Map([
        ["amqp.priority", textField("256")],
        ["amqp.headers", textField("junk")],
        ["none", { type: "void", value: null }],
      ]),
    });
  });

  test("loses only the headers that no frame could carry, and says so", () => {
    const batch = foreign([
      ["big", Buffer.alloc(5000)],
      ["n".repeat(256), text("x")],
      ["small", text("x")],
    ]);
    expect(deliver(batch, { maxBytes: 4076 }).properties.headers).toEqual(
      new Map([
        ["small", textField("x")],
        ["x-omitted-headers", longField(2)],
      ]),
    );
  });

  test("always makes a well-formed delivery, the same by the quick way and the slow", () => {
    for (const seed of seeds(500)) {
      const random = seeded(seed);
      const values = [
        () => null,
        () => someBytes(random, 300),
        () =>
          text(random.pick(["0", "255", "256", "-1", "18446744073709551615", "18446744073709551616", ""])),
        () => encodeTable(someTable(random)),
        () => damage(random, encodeTable(new Map([["a", someValue(random, 3)]]))),
      ];
      const names = [
        ...HEADER_NAMES.filter((name) => !/exchange|routing/.test(name)),
        "plain",
        "amqp.headers",
      ];
      const headers = Array.from({ length: random.below(8) }, () => [
        random.pick(names),
        random.pick(values)(),
      ]);
      const batch = foreign(headers, random.pick(values)());
      expect(deliver(rewritten(batch)), `seed ${seed}`).toEqual(deliver(batch));
      deliver(batch, { maxBytes: 4076, deliveryCount: 1 });
      for (const read of [priorityOf, expirationMsOf, delayMsOf])
        expect(read(cursorOn(batch))).toBeGreaterThanOrEqual(0);
    }
  });
});

test("the quick readers find what a queue asks, and leave the cursor alone", () => {
  const read = (batch) => {
    const cursor = cursorOn(batch);
    const answers = [priorityOf, expirationMsOf, delayMsOf].map((reader) => reader(cursor));
    expect(recordAt(cursor)).toEqual(recordAt(cursorOn(batch)));
    return answers;
  };
  const delayed = (field) =>
    new Map([
      ["other", longField(1)],
      ["x-delay", field],
    ]);
  expect(read(store({}, ""))).toEqual([0, Number.POSITIVE_INFINITY, 0]);
  expect(
    read(store({ priority: 7, expiration: text("0"), headers: delayed({ type: "short", value: 50 }) })),
  ).toEqual([7, 0, 50]);
  expect(read(store({ expiration: text("+5"), headers: delayed(textField("60")) }))).toEqual([0, 5, 60]);
  expect(read(store({ expiration: text("soon"), headers: delayed(longField(-1)) }))).toEqual([
    0,
    Number.POSITIVE_INFINITY,
    0,
  ]);
});
