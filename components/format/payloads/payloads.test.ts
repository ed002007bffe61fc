import { encode as pack } from "@msgpack/msgpack";
import avro from "avsc";
import { encode as encodeCbor } from "cborg";
import fc from "fast-check";
import protobuf from "protobufjs";
import { expect, test, vi } from "vitest";
import { decode, guessFormat, loadDecoder } from "./views";

const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const payloadOf = (bytes) => ({ value: Buffer.from(bytes).toString("base64"), encoding: "base64" });
const framed = (...parts) => Buffer.concat([hex("00 00000007"), ...parts]);

async function readerOf(format, schema, messageType) {
  const text = typeof schema === "string" ? schema : JSON.stringify(schema);
  const decoder = await loadDecoder(format, { format, text, messageType });
  return (bytes) => decode(decoder, payloadOf(bytes), 1_000_000);
}

const record = (name, fields) => ({
  type: "record",
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
});

const ORDER_PROTO = `syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
import "validate/validate.proto";
message Order {
  enum State { NEW = 0; PAID = 1; }
  message Line { string sku = 1; float price = 2; }
  int64 id = 1 [(validate.rules).int64.gt = 0];
  fixed64 big = 2;
  sint64 delta = 3;
  State state = 4;
  repeated Line lines = 5;
  map<int32, string> notes = 6;
  repeated int32 codes = 7;
  google.protobuf.Timestamp placed_at = 8;
  oneof payment { bytes card = 9; bool cash = 10; }
  Order parent = 11;
}
message Refund { string reason = 1; }`;

test("MessagePack and CBOR give back whatever their libraries wrote", async () => {
  const [msgpack, cbor] = [await readerOf("msgpack"), await readerOf("cbor")];
  const sized = fc
    .constantFrom(31, 32, 256, 65_536)
    .map((size) => ["é".repeat(size), Array(size).fill(-size)]);
  const documents = fc.oneof({ weight: 12, arbitrary: fc.jsonValue() }, fc.array(fc.integer()), sized);
  fc.assert(
    fc.property(documents, (given) => {
      const value = JSON.parse(JSON.stringify(given));
      expect(JSON.parse(msgpack(pack(value)).json)).toEqual(value);
      expect(JSON.parse(cbor(encodeCbor(value)).json)).toEqual(value);
    }),
    { seed: 1 },
  );
});

test.each([
  ["msgpack", "92 cf ffffffffffffffff d3 8000000000000001", "[18446744073709551615,-9223372036854775807]"],
  ["msgpack", "83 a162 01 02 c4020aff 9101 c0", '{"b":1,"2":"0x0aff","[1]":null}'],
  ["msgpack", "92 d7ff 0000000400000001 d405 2a", '["1970-01-01T00:00:01.000000001Z",{"ext 5":"0x2a"}]'],
  ["msgpack", "81 a95f5f70726f746f5f5f ca3dcccccd", '{"__proto__":0.1}'],
  ["msgpack", "93 a2c328 a3efbfbd d0 80", '["0xc328","\ufffd",-128]'],
  [
    "msgpack",
    "92 c70cff 00000001 ffffffffffffffff d4ff 01",
    '["1969-12-31T23:59:59.000000001Z",{"ext -1":"0x01"}]',
  ],
  ["cbor", "82 1b ffffffffffffffff 3b ffffffffffffffff", "[18446744073709551615,-18446744073709551616]"],
  ["cbor", "c2 49 010000000000000000", "18446744073709551616"],
  ["cbor", "bf 01 7f 6161 6162 ff 6178 9f 5f 4101 4102 ff ff ff", '{"1":"ab","x":["0x0102"]}'],
  ["cbor", "d9d9f7 85 c1 01 f0 f820 fa3dcccccd f97e00", '[{"tag 1":1},"simple(16)","simple(32)",0.1,"NaN"]'],
  ["json", Buffer.from("[9007199254740993]").toString("hex"), "[9007199254740993]"],
  ["json", "00 00000007 7b7d", "{}"],
])("%s %s is %s", async (format, bytes, json) => {
  expect((await readerOf(format))(hex(bytes))).toMatchObject({ json });
});

test("Avro is read bare, in Confluent's frame and as a single object", async () => {
  const schema = {
    ...record("Order", {
      note: ["null", "string"],
      state: { type: "enum", name: "State", symbols: ["NEW", "PAID"] },
      lines: { type: "array", items: record("Line", { price: "float", gift: "boolean" }) },
      rates: { type: "map", values: "double" },
      total: { type: "bytes", logicalType: "decimal", precision: 30, scale: 4 },
      hash: { type: "fixed", name: "Hash", size: 2 },
      at: { type: "long", logicalType: "timestamp-micros" },
      day: { type: "int", logicalType: "date" },
      last: ["Line", "shop.Order"],
    }),
    namespace: "shop",
  };
  const line = { price: 0.1, gift: true };
  const bytes = avro.Type.forSchema(schema, { wrapUnions: true }).toBuffer({
    ...{
      note: null,
      state: "PAID",
      lines: [line],
      rates: { é: -1.5 },
      total: hex("ff85"),
      hash: hex("00ff"),
    },
    ...{ at: -1, day: 366, last: { "shop.Line": line } },
  });
  const json =
    '{"note":null,"state":"PAID","lines":[{"price":0.1,"gift":true}],"rates":{"é":-1.5},"total":-0.0123,' +
    '"hash":"0x00ff","at":"1969-12-31T23:59:59.999999Z","day":"1971-01-02","last":{"shop.Line":{"price":0.1,"gift":true}}}';
  const read = await readerOf("avro", schema);
  // Its first byte is 0, as a frame's is.
  expect(read(bytes)).toEqual({ json, notes: [] });
  expect(read(framed(bytes))).toEqual({ json, notes: ["Confluent framing, schema id 7"] });
  expect(read(Buffer.concat([hex("c301 0102030405060708"), bytes])).json).toBe(json);
  expect(read(framed(bytes.subarray(0, 4))).problem).toMatch(/price runs past the end.*schema id 7/);

  const longs = await readerOf("avro", { type: "array", items: "long" });
  expect(longs(hex("03 28 feffffffffffffffff01 ffffffffffffffffff01 00")).json).toBe(
    "[9223372036854775807,-9223372036854775808]",
  );
});

test("Protobuf is read bare or by the type that its frame names, and no code is made of the schema", async () => {
  const { root } = protobuf.parse(ORDER_PROTO, { keepCase: true });
  root.addJSON(protobuf.common.get("google/protobuf/timestamp.proto").nested);
  const Order = root.lookupType("Order");
  const bytes = Order.encode(
    Order.fromObject({
      ...{
        id: "9007199254740993",
        big: "18446744073709551615",
        delta: "-9223372036854775808",
        state: "PAID",
      },
      ...{ lines: [{ sku: "a", price: 0.1 }, {}], notes: { 0: "x" }, codes: [1, -1] },
      ...{ placed_at: { seconds: 1, nanos: 5000 }, card: hex("0a") },
    }),
  ).finish();
  const json =
    '{"id":9007199254740993,"big":18446744073709551615,"delta":-9223372036854775808,"state":"PAID",' +
    '"lines":[{"sku":"a","price":0.1},{}],"notes":{"0":"x"},"codes":[1,-1],"placed_at":"1970-01-01T00:00:01.000005Z","card":"0x0a"}';

  const generate = vi.spyOn(globalThis, "Function");
  const read = await readerOf("protobuf", ORDER_PROTO);
  expect(read(bytes)).toEqual({ json, notes: ["shop.Order"] });
  expect(read(framed(hex("00"), bytes)).json).toBe(json);
  expect(read(framed(hex("02 02"), hex("0a0161"))).json).toBe('{"reason":"a"}');
  expect(read(framed(hex("04 00 00"), hex("0a0161"))).notes[0]).toBe("shop.Order.Line");
  expect(read(framed(hex("02 08"))).problem).toMatch(/message that the schema lacks/);
  expect((await readerOf("protobuf", ORDER_PROTO, "Refund"))(hex("0a0161")).json).toBe('{"reason":"a"}');
  // A oneof's later field, an unpacked list, a message in two parts, an unknown enum value and an unknown field.
  expect(read(hex("4a00 5001 3801 3802 5a020801 5a022009 f80105")).json).toBe(
    '{"cash":true,"codes":[1,2],"parent":{"id":1,"state":9},"#31":5}',
  );
  const afterMap = await readerOf(
    "protobuf",
    "message M { map<int32, int32> m = 1; message A {} message B {} }",
  );
  expect(afterMap(framed(hex("04 00 02"))).notes[0]).toBe("M.A");
  const grouped = await readerOf("protobuf", "message M { optional group G = 1 { optional int32 n = 2; } }");
  expect(grouped(hex("0b 1007 0c")).json).toBe('{"g":{"n":7}}');
  expect(generate).not.toHaveBeenCalled();
  generate.mockRestore();
});

test("a .proto file is read with its comments, options, scopes, extensions and built-in types", async () => {
  const read = await readerOf(
    "protobuf",
    `edition = "2023"; // message Not {}
    package a.b; option java_package = "x;}"; option (my.opt) = { list: [1, 2] text: '"' };
    import "google/protobuf/struct.proto"; import public "google/protobuf/wrappers.proto";
    extend M { sfixed32 late = 100; }
    service S { rpc Get (M) returns (stream M) { option deprecated = true; } }
    export message M {
      reserved 20 to 30, old; extensions 100 to max;
      enum E { option allow_alias = true; ZERO = 0; LOW = -0x1 [deprecated = true]; ALSO = -1; }
      message T { string inner = 1; }
      T near = 1/* c */; .a.b.T far = 2; b.T middle = 3; E message = 4; string __proto__ = 010;
      google.protobuf.Value json = 5; google.protobuf.UInt64Value count = 6;
      T delimited = 7 [features.message_encoding = DELIMITED];
    };
    message T { double outer = 1; }`,
  );
  const bytes =
    "0a030a0161 1209 09000000000000f03f 1a00 20ffffffffffffffffff01 2a022001 32020807 3b0a003c 4201ff";
  expect(read(hex(`${bytes} a506feffffff`)).json).toBe(
    '{"near":{"inner":"a"},"far":{"outer":1},"middle":{},"message":"LOW","json":{"bool_value":true},' +
      '"count":{"value":7},"delimited":{"inner":""},"__proto__":"0xff","late":-2}',
  );
});

test("a value that is deep, vast or cut short gives a reason", async () => {
  const nestedOrder = Array.from({ length: 100 }).reduce(
    (inner) => protobuf.Writer.create().uint32(0x5a).bytes(inner).finish(),
    hex(""),
  );
  for (const [format, schema, bytes, reason] of [
    ["msgpack", "", hex(`${"91".repeat(200_000)}01`), /nested more than 64/],
    ["msgpack", "", hex("ddffffffff".repeat(60)), /cut short/],
    ["msgpack", "", hex("0101"), /ends after 1 of 2 bytes/],
    ["cbor", "", hex(`${"81".repeat(200_000)}01`), /nested more than 64/],
    ["cbor", "", hex(`${"d9d9f7".repeat(50_000)}01`), /nested more than 64/],
    ["cbor", "", hex("9b 00000fffffffffff"), /cut short/],
    ["cbor", "", hex("0101"), /ends after 1 of 2 bytes/],
    ["avro", { type: "array", items: "null" }, hex("feffffffffffffff7f"), /more than can be shown/],
    ["avro", record("Loop", { next: "Loop" }), hex(""), /nested more than 64/],
    ["protobuf", ORDER_PROTO, nestedOrder, /nested more than 64/],
    ["protobuf", ORDER_PROTO, hex("7b".repeat(200_000)), /depth/],
    ["avro", '"long"', hex("ffffffffffffffffff7f"), /more than 64 bits/],
    ["json", "", Buffer.from("\ufeff{}"), /byte order mark/],
    ["json", "", Buffer.from('{"a":1,}'), /position 7/],
  ])
    expect((await readerOf(format, schema))(bytes).problem, `${format} ${reason}`).toMatch(reason);
});

test("any bytes give valid JSON or a reason", async () => {
  const tree = record("Tree", { n: ["null", "long", "float"], kids: { type: "map", values: "Tree" } });
  const readers = await Promise.all([
    readerOf("msgpack"),
    readerOf("cbor"),
    readerOf("avro", tree),
    readerOf("protobuf", ORDER_PROTO),
  ]);
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 6 }), (bytes) => {
      for (const { json, problem } of readers.map((read) => read(bytes))) {
        if (json) JSON.parse(json);
        else expect(problem).not.toMatch(/undefined|is not a function/);
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("the view is guessed from the content type, the schema and the first bytes", () => {
  const guess = (text, ...rest) => guessFormat(payloadOf(Buffer.from(text)), ...rest);
  const schema = { format: "avro" };
  expect([guess('{"a":'), guess("[1,2]"), guess("[INFO] up"), guess("\b\x01")]).toEqual([
    "json",
    "json",
    "text",
    "hex",
  ]);
  expect([
    guess("{}", schema),
    guess("{}", schema, "application/json"),
    guess("a", null, "application/cbor"),
  ]).toEqual(["avro", "json", "cbor"]);
});
