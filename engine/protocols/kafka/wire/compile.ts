/**
 * Turns one version of a message's schema into straight-line JavaScript. Each struct then has its own code and
 * one object shape, which is what lets Produce and Fetch use the table too. Only the table's own text reaches
 * `new Function`, never a client's.
 */
import { Output } from "../../socket/output";
import type { Field, Fields, Sparse } from "./schema";
import type { WireReader } from "./wire-reader";

export interface Dialect {
  readonly version: number;
  readonly flexible: boolean;
}

export type Decoder<Value> = (reader: WireReader) => Value;
export type Encoder<Value> = (output: Output, value: Sparse<Value>) => void;
/** Pauses after each item of the message's outermost arrays. */
export type StepwiseEncoder<Value> = (output: Output, value: Sparse<Value>) => Iterable<void>;

const isIn = (field: Field<unknown>, { version }: Dialect): boolean =>
  field.minVersion <= version && version <= field.maxVersion;
const isInline = (field: Field<unknown>, dialect: Dialect): boolean =>
  field.tag === undefined && isIn(field, dialect);
const taggedIn = (fields: Fields, dialect: Dialect): [string, Field<unknown>][] =>
  Object.entries(fields).filter(([, field]) => field.tag !== undefined && isIn(field, dialect));
const defaultOf = ({ shape, defaultValue }: Field<unknown>): string =>
  shape.kind === "bytes" ? "Buffer.alloc(0)" : (JSON.stringify(defaultValue) ?? "undefined");

export function compileDecoder<Value>(message: Field<Value>, dialect: Dialect): Decoder<Value> {
  const functions: string[] = [];
  const declare = (body: string): string =>
    `read${functions.push(`function read${functions.length}(r) { ${body} }`) - 1}`;
  const length = (type: string): string => (dialect.flexible ? "r.compactLength()" : `r.${type}()`);

  function readStruct(fields: Fields): string {
    const members = Object.entries(fields).map(
      ([name, field]) => `${name}: ${isInline(field, dialect) ? read(field) : defaultOf(field)}`,
    );
    const tagged = taggedIn(fields, dialect).map(
      ([name, field]) => `if (tag === ${field.tag}) value.${name} = ${read(field)};`,
    );
    const tail =
      tagged.length > 0 ? `r.taggedFields((tag) => { ${tagged.join(" ")} });` : "r.skipTaggedFields();";
    return `const value = { ${members} }; ${dialect.flexible ? tail : ""} return value;`;
  }

  function readerOf(field: Field<unknown>): string {
    const { shape } = field;
    if (shape.kind !== "struct") return declare(`return ${read(field)};`);
    return declare((shape.nullable ? "if (r.int8() < 0) return null;" : "") + readStruct(shape.fields));
  }

  function read(field: Field<unknown>): string {
    const { shape } = field;
    switch (shape.kind) {
      case "struct":
        return `${readerOf(field)}(r)`;
      case "array":
        return `r.${shape.nullable ? "nullableArray" : "array"}(${length("int32")}, ${readerOf(shape.item)})`;
      case "string":
      case "nullableString":
        return `r.${shape.kind}(${length("int16")})`;
      case "bytes":
      case "records":
        return `r.${shape.kind}(${length("int32")})`;
      default:
        return `r.${shape.kind}()`;
    }
  }

  const entry = readerOf(message);
  return new Function(`${functions.join("\n")}\nreturn ${entry};`)();
}

export function compileEncoder<Value>(message: Field<Value>, dialect: Dialect): Encoder<Value> {
  return new Function(
    "byteLength",
    "Output",
    `return function encode(out, v0) { ${encoderBody(message, dialect, "")} };`,
  )(Buffer.byteLength, Output);
}

export function compileStepwiseEncoder<Value>(
  message: Field<Value>,
  dialect: Dialect,
): StepwiseEncoder<Value> {
  return new Function(
    "byteLength",
    "Output",
    `return function* (out, v0) { ${encoderBody(message, dialect, "yield;")} };`,
  )(Buffer.byteLength, Output);
}

function encoderBody(message: Field<unknown>, dialect: Dialect, afterOuterItem: string): string {
  const length = (type: string, value: string): string =>
    dialect.flexible ? `out.unsignedVarint(${value} + 1);` : `out.${type}(${value});`;
  const orNull = (value: string, type: string, otherwise: string): string =>
    `if (${value} === null) { ${length(type, "-1")} } else { ${otherwise} }`;

  function writeStruct(fields: Fields, depth: number): string {
    const members = Object.entries(fields)
      .filter(([, field]) => isInline(field, dialect))
      .map(([name, field]) => {
        const declaration = `const { ${name}: v${depth + 1} = ${defaultOf(field)} } = v${depth};`;
        return `{ ${declaration} ${write(field, depth + 1)} }`;
      });
    return members.join("\n") + (dialect.flexible ? writeTagged(fields, depth) : "");
  }

  /** Each is its tag, its size and its value. They are rare, so the value is measured in an output of its own. */
  function writeTagged(fields: Fields, depth: number): string {
    const tagged = taggedIn(fields, dialect);
    const count = tagged.map(([name]) => ` + (v${depth}.${name} === undefined ? 0 : 1)`).join("");
    const members = tagged.map(
      ([name, field]) => `if (v${depth}.${name} !== undefined) {
        const v${depth + 1} = v${depth}.${name}, measured = new Output();
        { const out = measured; ${write(field, depth + 1)} }
        out.unsignedVarint(${field.tag});
        out.unsignedVarint(measured.size);
        for (const chunk of measured.chunks()) out.bytes(chunk);
      }`,
    );
    return `out.int8(0${count}); ${members.join("\n")}`;
  }

  /** The value is in the variable named after its depth. */
  function write({ shape }: Field<unknown>, depth: number): string {
    const value = `v${depth}`;
    switch (shape.kind) {
      case "struct": {
        const body = writeStruct(shape.fields, depth);
        return shape.nullable ? `if (${value} === null) out.int8(-1); else { out.int8(1); ${body} }` : body;
      }
      case "array": {
        const item = write(shape.item, depth + 1) + (depth === 1 ? afterOuterItem : "");
        const loop = `for (const v${depth + 1} of ${value}) { ${item} }`;
        return orNull(value, "int32", length("int32", `${value}.length`) + loop);
      }
      case "string":
      case "nullableString": {
        const body = `const size = byteLength(${value}); ${length("int16", "size")} out.utf8(${value}, size);`;
        return orNull(value, "int16", body);
      }
      case "bytes":
      case "records":
        return orNull(value, "int32", `${length("int32", `${value}.length`)} out.bytes(${value});`);
      case "uuid":
        return `out.bytes(Buffer.from(${value}, "hex"));`;
      case "boolean":
        return `out.int8(${value} ? 1 : 0);`;
      default:
        return `out.${shape.kind}(${value});`;
    }
  }

  return write(message, 0);
}
