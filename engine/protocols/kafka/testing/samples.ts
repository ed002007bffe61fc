/** Messages made from the schema table alone, so that tests cover an API from the day it is added. */
import { Output } from "../../socket/output";
import { APIS } from "../wire/apis";
import { compileDecoder, compileEncoder } from "../wire/compile";
import { WireReader } from "../wire/wire-reader";

export function versionsOf(name, from = APIS[name].minVersion) {
  return Array.from({ length: APIS[name].maxVersion - from + 1 }, (_, index) => from + index);
}

export const SERVED = Object.keys(APIS).flatMap((name) =>
  versionsOf(name).map((version) => ({ name, version })),
);

export const fieldsIn = (shape, version) =>
  Object.entries(shape.fields).filter(
    ([, field]) => field.minVersion <= version && version <= field.maxVersion,
  );

/** Every field of the version is set, no two numbers are alike, and each list has two items. */
export function filledIn(message, version) {
  let count = 0;
  let bytesUsed = 0;
  function fill({ shape }) {
    count++;
    switch (shape.kind) {
      case "struct":
        return Object.fromEntries(fieldsIn(shape, version).map(([name, field]) => [name, fill(field)]));
      case "array":
        return [fill(shape.item), fill(shape.item)];
      case "boolean":
        return count % 2 === 0;
      case "int8":
        return 2 + bytesUsed++;
      case "int16":
        return 0x100 + count;
      case "int32":
        return 0x1000000 + count;
      case "int64":
        return 2 ** 40 + count;
      case "uuid":
        return `${count}`.padStart(32, "a");
      case "bytes":
      case "records":
        return Buffer.alloc(200, count);
      default:
        return `é${count}`.padEnd(200, "-");
    }
  }
  return fill(message);
}

/** Copies of `value`, each with null in one more place that has a length, and the path to it. */
export function* withOneNull({ shape }, value, path = "") {
  if (shape.kind === "struct") {
    if (shape.nullable) yield { path, value: null };
    for (const [name, member] of Object.entries(value)) {
      for (const inner of withOneNull(shape.fields[name], member, `${path}.${name}`)) {
        yield { path: inner.path, value: { ...value, [name]: inner.value } };
      }
    }
  } else if (shape.kind === "array") {
    yield { path, value: null };
    for (const inner of withOneNull(shape.item, value[0], `${path}[]`))
      yield { path: inner.path, value: [inner.value] };
  } else if (["string", "nullableString", "bytes", "records"].includes(shape.kind)) {
    yield { path, value: null };
  }
}

export function encodeBody(message, dialect, value) {
  const output = new Output();
  compileEncoder(message, dialect)(output, value);
  return Buffer.concat(output.chunks());
}

export function decodeBody(message, dialect, bytes) {
  const reader = new WireReader();
  reader.open(bytes, 0, bytes.length);
  const value = compileDecoder(message, dialect)(reader);
  if (reader.skip(0) !== bytes.length) throw new Error("A message has bytes left over");
  return value;
}
