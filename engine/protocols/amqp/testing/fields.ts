/** Seeded field tables and properties. */
import type { Random } from "../../../testing/random";
import { ByteWriter } from "../wire/bytes";
import { encodeTable, type FieldTable, type FieldValue, textField } from "../wire/field-table";
import { flagOf, PROPERTIES } from "../wire/properties";

const NAMES = ["a", "id", "grüße", "", "amqp.priority", "amqp.other", "CC", "x-delay", "n".repeat(255)];
const TEXTS = ["", "x", "täxt", "12", "t".repeat(300)];

export const someBytes = (random: Random, max: number) =>
  Buffer.from(Array.from({ length: random.below(max + 1) }, () => random.below(256)));

export function someValue(random: Random, depth = 0): FieldValue {
  const whole = (bits: number) => random.below(2 ** bits);
  const signed = (bits: number) => whole(bits) - 2 ** (bits - 1);
  const makers: (() => FieldValue)[] = [
    () => textField(random.pick(TEXTS)),
    () => textField(random.pick(TEXTS)),
    () => ({ type: "longstr", value: someBytes(random, 8) }),
    () => ({ type: "binary", value: someBytes(random, 8) }),
    () => ({ type: "bool", value: random.chance(0.5) }),
    () => ({ type: "byte", value: signed(8) }),
    () => ({ type: "unsignedbyte", value: whole(8) }),
    () => ({ type: "short", value: signed(16) }),
    () => ({ type: "unsignedshort", value: whole(16) }),
    () => ({ type: "signedint", value: signed(32) }),
    () => ({ type: "unsignedint", value: whole(32) }),
    () => ({ type: "long", value: (BigInt(signed(32)) << 32n) + BigInt(whole(32)) }),
    () => ({ type: "timestamp", value: (BigInt(whole(32)) << 32n) + BigInt(whole(32)) }),
    () => ({ type: "float", value: signed(16) / 4 }),
    () => ({ type: "double", value: signed(32) / 7 }),
    () => ({ type: "decimal", value: { places: whole(8), digits: signed(32) } }),
    () => ({ type: "void", value: null }),
  ];
  if (depth < 3) {
    makers.push(
      () => ({ type: "table", value: someTable(random, depth + 1) }),
      () => ({
        type: "array",
        value: Array.from({ length: random.below(4) }, () => someValue(random, depth + 1)),
      }),
    );
  }
  return random.pick(makers)();
}

export const someTable = (random: Random, depth = 0): FieldTable =>
  new Map(Array.from({ length: random.below(6) }, () => [random.pick(NAMES), someValue(random, depth)]));

/** By name: bytes for a string, a number for an octet, a bigint for the timestamp, and a table. */
export function encodeProperties(values: Record<string, Buffer | number | bigint | FieldTable>) {
  const writer = new ByteWriter();
  writer.uint16(PROPERTIES.reduce((flags, { name }, at) => (name in values ? flags | flagOf(at) : flags), 0));
  for (const { name } of PROPERTIES) {
    const value = values[name];
    if (typeof value === "number") writer.uint8(value);
    else if (typeof value === "bigint") writer.copy(Buffer.from(value.toString(16).padStart(16, "0"), "hex"));
    else if (value instanceof Map) writer.longString(encodeTable(value));
    else if (value) writer.copy(Buffer.concat([Buffer.of(value.length), value]));
  }
  return writer.toBuffer();
}

export function someProperties(random: Random) {
  const makers = {
    shortstr: () => someBytes(random, random.pick([3, 255])),
    octet: () => random.below(256),
    timestamp: () => random.pick([0n, 1_700_000_000n, 2n ** 53n + 1n, 2n ** 64n - 1n]),
    table: () => someTable(random),
  };
  return Object.fromEntries(
    PROPERTIES.filter(() => random.chance(0.4)).map(({ name, type }) => [name, makers[type]()]),
  );
}

/** A copy with a few bytes changed, and perhaps cut short. */
export function damage(random: Random, original: Buffer) {
  const bytes = Buffer.from(original);
  for (let count = 1 + random.below(3); count > 0; count--) {
    bytes[random.below(bytes.length)] = random.pick([0, 1, 0x7f, 0xff, random.below(256)]);
  }
  return random.chance(0.2) ? bytes.subarray(0, random.below(bytes.length)) : bytes;
}
