/** Field tables as the API and RabbitMQ's definitions write them. JSON has fewer types, so the way back is lossy. */
import { isUtf8 } from "node:buffer";
import { BrokerError } from "../../../common/errors";
import { MAX_SHORT_STRING_BYTES } from "../wire/bytes";
import { type FieldTable, type FieldValue, longField, MAX_NESTING, textField } from "../wire/field-table";

export type JsonTable = Record<string, unknown>;

export function shortString(text: string, what: string): string {
  if (Buffer.byteLength(text) <= MAX_SHORT_STRING_BYTES && !/\p{Surrogate}/u.test(text)) return text;
  throw new BrokerError(
    "INVALID_ARGUMENT",
    `${what} must be well-formed text of at most ${MAX_SHORT_STRING_BYTES} bytes`,
  );
}

function fieldOf(value: unknown, depth: number): FieldValue {
  if (depth > MAX_NESTING)
    throw new BrokerError("INVALID_ARGUMENT", `A value is nested more than ${MAX_NESTING} deep`);
  if (typeof value === "string") return textField(value);
  if (typeof value === "boolean") return { type: "bool", value };
  if (typeof value === "number")
    return Number.isInteger(value) && Math.abs(value) < 2 ** 63
      ? longField(value)
      : { type: "double", value };
  if (value === null || value === undefined) return { type: "void", value: null };
  if (Array.isArray(value)) return { type: "array", value: value.map((item) => fieldOf(item, depth + 1)) };
  return { type: "table", value: tableOfJson(value as JsonTable, depth + 1) };
}

export function tableOfJson(json: JsonTable = {}, depth = 1): Map<string, FieldValue> {
  return new Map(
    Object.entries(json).map(([name, value]) => [
      shortString(name, "The name of an argument or header"),
      fieldOf(value, depth),
    ]),
  );
}

/** What a JSON number would alter is given as text, and bytes that are no text as base64. */
function jsonOfField(field: FieldValue): unknown {
  switch (field.type) {
    case "longstr":
    case "binary":
      return field.value.toString(isUtf8(field.value) ? "utf8" : "base64");
    case "long":
    case "timestamp":
      return Number.isSafeInteger(Number(field.value)) ? Number(field.value) : String(field.value);
    case "float":
    case "double":
      return Number.isFinite(field.value) ? field.value : String(field.value);
    case "decimal":
      return Number(`${field.value.digits}e-${field.value.places}`);
    case "array":
      return field.value.map(jsonOfField);
    case "table":
      return jsonOfTable(field.value);
    default:
      return field.value;
  }
}

export const jsonOfTable = (table: FieldTable | undefined): JsonTable =>
  Object.fromEntries(Array.from(table ?? [], ([name, field]) => [name, jsonOfField(field)]));
