import { isObject } from "../../common/json";
import { FIELDS, type Field, fieldOf, lineError, linesOf, rowOf, type UserRow } from "./rows";

const MAX_LINE_LENGTH = 16 * 1024;

function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = text.length <= MAX_LINE_LENGTH && JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Limits may be nested, as `POST /users` takes them. */
function valuesIn(line: number, text: string): Map<Field, unknown> {
  const object = objectIn(text.trim());
  if (!object)
    throw lineError(
      line,
      'it is not one JSON object, such as {"name":"dana","password":"…"}. Give each user a line.',
    );
  const { limits, ...rest } = object;
  const values = new Map<Field, unknown>();
  for (const [key, value] of [
    ...Object.entries(rest),
    ...Object.entries(isObject(limits) ? limits : { limits }),
  ]) {
    const field = fieldOf(key);
    if (value === null || value === undefined) continue;
    if (!field) throw lineError(line, `it has a field that is none of ${FIELDS.join(", ")}.`);
    if (values.has(field)) throw lineError(line, `it gives ${field} twice.`);
    values.set(field, value);
  }
  return values;
}

export function* readJsonLines(file: string): Generator<UserRow | undefined> {
  for (const { line, text } of linesOf(file))
    yield text.trim() === "" ? undefined : rowOf(line, valuesIn(line, text));
}
