import fc from "fast-check";

const AWKWARD = [..."=+-@'\"\t\r\n\0 ,;|\\＝\u{feff}\u{a0}\u{2028}é😀a", "\r\n", "value", "null"];

const text = fc.oneof(
  fc.string({ unit: fc.constantFrom(...AWKWARD), maxLength: 5 }),
  fc.string({ unit: "binary" }),
);
/** 0xff is in no UTF-8 text, and its base64 often starts with a plus or a slash. */
const binary = fc
  .uint8Array({ maxLength: 8 })
  .map((bytes) => Buffer.from([...bytes, 0xff]).toString("base64"));
const nullable = (arbitrary) => fc.option(arbitrary, { freq: 4 });
const plain = (fields) => fc.record(fields, { noNullPrototype: true });

const headerKey = fc.oneof(fc.constantFrom("tag", "trace"), text);
const header = fc.oneof(
  plain({ key: headerKey, value: nullable(text) }),
  plain({ key: headerKey, value: binary, encoding: fc.constant("base64") }),
  plain({
    key: binary,
    value: nullable(binary),
    encoding: fc.constant("base64"),
    keyEncoding: fc.constant("base64"),
  }),
);

const common = {
  partition: fc.nat(2),
  timestamp: fc.oneof(
    fc.nat(),
    fc.integer({ min: 1.6e12, max: 1.9e12 }),
    fc.integer({ min: 0, max: 8.64e15 }),
  ),
  headers: fc.array(header, { maxLength: 3 }),
};

export const anyMessage = fc.oneof(
  {
    weight: 3,
    arbitrary: plain({
      ...common,
      key: nullable(text),
      value: nullable(text),
      encoding: fc.constant("utf8"),
    }),
  },
  {
    weight: 1,
    arbitrary: plain({ ...common, key: nullable(binary), value: binary, encoding: fc.constant("base64") }),
  },
);

export const withOffsets = (messages) => messages.map((message, offset) => ({ ...message, offset }));
