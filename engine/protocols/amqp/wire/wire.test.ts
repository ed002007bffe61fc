import { createRequire } from "node:module";
import { describe, expect, test } from "vitest";
import { seeded, seeds } from "../../../testing/random";
import { damage, someBytes, someTable } from "../testing/fields";
import { ByteReader, ByteWriter } from "./bytes";
import { AmqpError } from "./errors";
import { decodeTable, encodeTable, integerOf, MAX_NESTING, skipValue } from "./field-table";
import { decodeMethod, encodeMethod, idOf } from "./methods";
import { METHODS } from "./schema";

const require = createRequire(import.meta.url);
const amqplib = require(require.resolve("amqplib").replace("channel_api.js", "lib/defs.js"));

function someFields(random, name) {
  const makers = {
    bit: () => random.chance(0.5),
    octet: () => random.below(2 ** 8),
    short: () => random.below(2 ** 16),
    long: () => random.below(2 ** 32),
    longlong: () => random.below(2 ** 32) * 2 ** 20,
    shortstr: () => random.pick(["", "jobs", "naïve", "x".repeat(255)]),
    longstr: () => someBytes(random, 300),
    table: () => someTable(random),
  };
  return Object.fromEntries(
    Object.entries(METHODS[name][2]).map(([field, domain]) => [field, makers[domain]()]),
  );
}

const payloadOf = (frame) => frame.subarray(7, -1);

function isRefused(read) {
  try {
    read();
    return false;
  } catch (error) {
    if (error instanceof AmqpError) return true;
    throw error;
  }
}

function skipEntries(bytes) {
  for (const reader = new ByteReader(bytes); reader.at < reader.end; skipValue(reader))
    reader.skip(reader.uint8());
}

describe("field tables", () => {
  test.each([
    ["73fffe", "short", -2],
    ["6cfffffffffffffffe", "long", -2n],
    ["4cfffffffffffffffe", "long", -2n],
    ["62fe", "byte", -2],
    ["42fe", "unsignedbyte", 254],
    ["780000000100", "binary", Buffer.of(0)],
    ["4402fffffffe", "decimal", { places: 2, digits: -2 }],
    [
      "41000000057300017400",
      "array",
      [
        { type: "short", value: 1 },
        { type: "bool", value: false },
      ],
    ],
  ])("%s has RabbitMQ's meaning", (hex, type, value) => {
    expect(decodeTable(Buffer.from(`0161${hex}`, "hex")).get("a")).toEqual({ type, value });
  });

  test("an integer is read at any width, and nothing else is one", () => {
    const read = (hex) => integerOf(decodeTable(Buffer.from(`0161${hex}`, "hex")).get("a"));
    expect(
      ["6207", "4207", "730007", "750007", "4900000007", "6900000007", "6c0000000000000007"].map(read),
    ).toEqual(Array(7).fill(7));
    expect(["7401", "530000000137", "6640e00000"].map(read)).toEqual(Array(3).fill(undefined));
  });

  test("every value survives, and a damaged table is refused by both readers or by neither", () => {
    for (const seed of seeds(3000)) {
      const random = seeded(seed);
      const table = someTable(random);
      const bytes = encodeTable(table);
      if (seed < 300) expect(decodeTable(bytes), `seed ${seed}`).toEqual(table);
      const damaged = damage(random, bytes);
      expect(
        isRefused(() => decodeTable(damaged)),
        `seed ${seed}`,
      ).toBe(isRefused(() => skipEntries(damaged)));
    }
  });

  test.each([decodeTable, skipEntries])("nesting has a limit", (read) => {
    const nested = (depth) => {
      const bytes = Buffer.alloc(1 + 5 * depth);
      for (let level = 0; level < depth; level++) {
        bytes.writeUInt32BE(5 * (depth - level - 1), bytes.writeUInt8(0x41, 1 + 5 * level));
      }
      return bytes;
    };
    expect(isRefused(() => read(nested(MAX_NESTING)))).toBe(false);
    expect(() => read(nested(MAX_NESTING + 1))).toThrow("nested more than 32 deep");
    expect(() => read(nested(25_000))).toThrow("nested more than 32 deep");
  });
});

describe("methods", () => {
  test.each(Object.keys(METHODS))("%s is laid out as amqplib has it", (name) => {
    for (const seed of seeds(5)) {
      const fields = someFields(seeded(seed), name);
      const payload = payloadOf(encodeMethod(1, name, fields));
      expect(decodeMethod(payload, 0, payload.length)).toEqual({ name, ...fields });
      const theirs = Object.values(amqplib.decode(idOf(name), payload.subarray(4)));
      expect(theirs).toEqual(
        Object.values(fields).map((value) => (value instanceof Map ? expect.any(Object) : value)),
      );
    }
    expect(amqplib.info(idOf(name)).name.toLowerCase()).toBe(name.replace(/[.-]/g, ""));
  });

  test("a damaged method is read or refused, and never throws anything else", () => {
    const outcomes = new Set();
    for (const seed of seeds(5000)) {
      const random = seeded(seed);
      const name = random.pick(Object.keys(METHODS));
      const payload = damage(random, payloadOf(encodeMethod(1, name, someFields(random, name))));
      outcomes.add(isRefused(() => decodeMethod(payload, 0, payload.length)));
    }
    expect(outcomes).toEqual(new Set([true, false]));
  });

  test("a long reply text is cut between characters", () => {
    const writer = new ByteWriter();
    writer.shortString("é".repeat(200));
    expect(new ByteReader(writer.toBuffer()).shortString()).toBe("é".repeat(127));
  });
});
