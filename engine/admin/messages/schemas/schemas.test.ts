import { expect, test } from "vitest";
import { Metrics } from "../../../metrics/metrics";
import { openTestBroker, restart } from "../../../testing/broker";
import { adminOf } from "../../testing/admins";
import { parseProtobufSchema } from "./protobuf-schema";

const AVRO = { format: "avro", text: '{"type":"record","name":"R","fields":[{"name":"id","type":"long"}]}' };

async function openWithTopic() {
  const broker = await openTestBroker();
  const admin = adminOf(broker, new Metrics());
  await admin.createTopic({ name: "t" });
  return { broker, admin };
}

test("a schema outlasts other changes and a restart, stays out of lists, and goes without a trace", async () => {
  const { broker, admin: before } = await openWithTopic();
  await before.createTopic({ name: "plain", retentionMs: 1000 });
  await before.setSchema({ name: "t", ...AVRO, dryRun: true });
  expect(await before.getSchema({ name: "t" })).toEqual({ schema: null });
  // As large as it may be.
  const schema = { ...AVRO, text: AVRO.text.padEnd(128 * 1024, "\n") };
  await before.setSchema({ name: "t", ...schema });
  await before.updateTopic({ name: "t", retentionMs: 1000 });

  const restarted = await restart(broker);
  const admin = adminOf(restarted, new Metrics());
  expect(await admin.getSchema({ name: "t" })).toEqual({ schema });
  const { items } = await admin.listTopics({ limit: 9 });
  expect(items.map(({ schemaFormat }) => schemaFormat)).toEqual([null, "avro"]);
  expect(JSON.stringify(items)).not.toContain("record");

  await admin.deleteSchema({ name: "t" });
  const [plain, cleared] = ["plain", "t"].map((name) => restarted.topics.find(name).definition);
  expect(cleared).toBe(plain);
  expect(String(plain.json)).not.toContain("schema");
});

test("a schema that is invalid or too large is refused with its cause", async () => {
  const { admin } = await openWithTopic();
  const field = (type) => JSON.stringify({ type: "record", name: "R", fields: [{ name: "id", type }] });
  for (const [format, text, cause, messageType] of [
    ["avro", " ".repeat(128 * 1024 + 1), /129 KiB, and may have 128/],
    ["avro", "record R {}", /must be JSON/],
    ["avro", field("lng"), /R\.id: the type "lng" is not defined/],
    ["avro", field({ type: "array" }), /R\.id: the array lacks "items"/],
    ["avro", field(["int", "int"]), /"int" comes twice/],
    ["avro", "[".repeat(60_000) + "]".repeat(60_000), /nested more than 64/],
    ["avro", JSON.stringify({ id: 1, schema: AVRO.text }), /registry's answer/],
    ["avro", AVRO.text, /only with the format protobuf/, "R"],
    ["protobuf", 'syntax = "proto3";\nmessage A { int32 n = ; }', /line 2/],
    ["protobuf", 'syntax = "proto3"; import "b.proto"; message A { B b = 1; }', /'B'.*paste in.*b\.proto/],
    ["protobuf", 'syntax = "proto3";', /defines no message/],
    ["protobuf", "package p; message A {}", /no message "B". It has p\.A/, "B"],
    ["protobuf", "message A {".repeat(10_000), /nested more than 64/],
    ["protobuf", "message M { int32 a = 1;\nint32 b = 1; }", /number 1 twice \(line 2/],
    ["protobuf", "message M { int32 a = 1 }", /expected ';', not '}'/],
    ["protobuf", "message M { int32 a = 1; int32 a = 2; }", /'a' is defined twice/],
    ["protobuf", "message M { int32 a = 0; }", /from 1 to/],
    ["protobuf", "message M {} /* message", /no message "N"/, "N"],
    ["protobuf", "m\0e\0s\0", /UTF-8/],
  ]) {
    await expect(admin.setSchema({ name: "t", format, text, messageType }), `${cause}`).rejects.toMatchObject(
      {
        code: "INVALID_SETTING",
        message: expect.stringMatching(cause),
      },
    );
  }
});

test("a wide message is taken, and a custom option is no obstacle", () => {
  const fields = Array.from({ length: 5_000 }, (_, n) => `int32 f${n} = ${n + 1};`).join("");
  const option = "extend google.protobuf.FieldOptions { bool secret = 50000; }";
  const { messages } = parseProtobufSchema(`syntax = "proto3"; ${option} message M { ${fields} }`);
  expect(messages[0].fieldsById.get(5_000).name).toBe("f4999");
});

test("a schema as Windows saves it is taken", async () => {
  const { admin } = await openWithTopic();
  for (const { format, text } of [AVRO, { format: "protobuf", text: 'syntax = "proto3";\nmessage A {}' }]) {
    const saved = `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`;
    expect((await admin.setSchema({ name: "t", format, text: saved })).schema.text).toBe(saved);
  }
});
