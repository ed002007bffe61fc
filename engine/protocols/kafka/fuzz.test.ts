/** Seeded fuzzing of every served request, made from the schema table. */
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ProtocolError } from "../socket/types";
import { batchOf, startKafka } from "./testing/kafka-fixture";
import { encodeRequest } from "./testing/raw-client";
import { encodeBody, fieldsIn, SERVED } from "./testing/samples";
import { APIS } from "./wire/apis";
import { codecFor } from "./wire/codec";
import { compileDecoder } from "./wire/compile";
import { WireReader } from "./wire/wire-reader";

const SEED = Number(process.env.FUZZ_SEED ?? 6);
const SCALE = Number(process.env.FUZZ_SCALE ?? 1);
const MAX_ANSWER_BYTES = 1024 * 1024;

/** Mostly what exists, so that requests get past their first check. */
const text = fc.oneof(
  { weight: 4, arbitrary: fc.constant("t") },
  fc.constantFrom(
    "",
    "1",
    "-1",
    "consumer",
    "range",
    "retention.ms",
    "cleanup.policy",
    "compact",
    "__proto__",
    "é/\n",
  ),
  fc.constantFrom("constructor", "x".repeat(32_767)),
);
const number = (bits) =>
  fc.oneof(
    { weight: 3, arbitrary: fc.constantFrom(0, 0, 1, 2, -1) },
    fc.constantFrom(-2, 4, 100, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))),
  );

function valuesOf({ shape }, version) {
  const orNull = (values, nullable) => (nullable ? fc.option(values, { freq: 4 }) : values);
  switch (shape.kind) {
    case "struct": {
      const members = fieldsIn(shape, version).map(([name, field]) => [name, valuesOf(field, version)]);
      return orNull(fc.record(Object.fromEntries(members)), shape.nullable);
    }
    case "array":
      return orNull(fc.array(valuesOf(shape.item, version), { maxLength: 2 }), shape.nullable);
    case "boolean":
      return fc.boolean();
    case "uuid":
      return fc.constantFrom("0".repeat(32), "f".repeat(32));
    case "string":
    case "nullableString":
      return orNull(text, shape.kind === "nullableString");
    case "bytes":
      return fc.uint8Array({ maxLength: 20 }).map((bytes) => Buffer.from(bytes));
    case "records":
      return fc.constantFrom(
        batchOf(["a", "b"]),
        batchOf(["a"], { compression: "gzip" }),
        Buffer.alloc(3),
        null,
      );
    default:
      return number(Number(shape.kind.slice("int".length)));
  }
}

const requests = fc.oneof(
  ...SERVED.map(({ name, version }) =>
    valuesOf(APIS[name].request, version).map((body) => ({ name, version, body })),
  ),
);
const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0x7f, 0x80, 0xff));
const edits = (minLength) => fc.array(fc.tuple(fc.nat(), byte), { minLength, maxLength: 3 });

function mangled(bytes, changes, from) {
  for (const [at, value] of bytes.length > from ? changes : [])
    bytes[from + (at % (bytes.length - from))] = value;
  return bytes;
}

/** The items and bytes in a decoded value. */
const sizeOf = (value) =>
  Array.isArray(value)
    ? value.reduce((sum, item) => sum + Math.max(1, sizeOf(item)), 0)
    : (value?.length ?? Object.values(value ?? {}).reduce((sum, member) => sum + sizeOf(member), 0));

test("a mangled or cut request is refused as malformed, or decodes to no more than was sent", () => {
  const decoders = new Map();
  const property = fc.property(requests, edits(1), fc.nat(12), ({ name, version, body }, changes, cut) => {
    const codec = codecFor(APIS[name], version);
    if (!decoders.has(codec)) decoders.set(codec, compileDecoder(APIS[name].request, codec));
    const bytes = mangled(encodeBody(APIS[name].request, codec, body), changes, 0);
    const reader = new WireReader();
    reader.open(bytes, 0, Math.max(0, bytes.length - (cut > 8 ? cut - 8 : 0)));
    try {
      // A uuid is twice its size in hex, and a field that the version lacks has its default.
      expect(sizeOf(decoders.get(codec)(reader))).toBeLessThanOrEqual(40 * bytes.length + 40);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 10_000 * SCALE });
});

test("odd and mangled requests cause no internal error, hang or large answer", {
  timeout: 60_000 * SCALE,
}, async () => {
  const { broker, client, listener, logger } = await startKafka({ storage: "memory" });
  const property = fc.asyncProperty(
    requests,
    fc.oneof(fc.constant([]), edits(1)),
    async ({ name, version, body }, changes) => {
      if (!broker.topics.find("t")) await broker.topics.create({ name: "t", storage: "memory" });
      const request = mangled(encodeRequest(name, body, version), changes, 4);
      // The end of the input must end every wait.
      const answer = await buffer(connect(listener.port, "127.0.0.1").end(request));
      expect(logger.error.mock.calls).toEqual([]);
      expect(answer.length).toBeLessThan(MAX_ANSWER_BYTES);
      if (changes.length === 0 && name !== "Produce") expect(answer.readInt32BE(0)).toBe(answer.length - 4);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 4000 * SCALE, endOnFailure: true });
  await broker.topics.create({ name: "after" });
  expect((await client.produce("after", batchOf(["a"]))).errorCode).toBe(0);
});
