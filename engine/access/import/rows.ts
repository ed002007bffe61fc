/** A file of users holds passwords, perhaps in the wrong place, so no message quotes what it could not read. */
import { BrokerError } from "../../common/errors";
import type { UserEdit } from "../editor";
import { ROLES, type UserLimits } from "../types";

export interface UserRow extends UserEdit {
  readonly line: number;
}

export const lineError = (line: number, problem: string): BrokerError =>
  new BrokerError("INVALID_ARGUMENT", `Nothing was imported. Line ${line}: ${problem}`);

const LIMITS = ["connections", "messagesPerSecond", "bytesPerSecond"] as const;
export const FIELDS = ["name", "password", "role", ...LIMITS] as const;
export type Field = (typeof FIELDS)[number];

const FIELD_BY_TITLE = new Map<string, Field>([
  ...FIELDS.map((field) => [field.toLowerCase(), field] as const),
  ["user", "name"],
  ["username", "name"],
]);

export const fieldOf = (title: string): Field | undefined =>
  FIELD_BY_TITLE.get(title.toLowerCase().replace(/[\s_-]/g, ""));

export function* linesOf(text: string): Generator<{ line: number; text: string }> {
  let line = 0;
  for (const [, content = ""] of text.matchAll(/([^\r\n]*)(?:\r\n|\n|\r|$)/g))
    yield { line: ++line, text: content };
}

function limitsOf(line: number, values: ReadonlyMap<Field, unknown>): UserLimits | undefined {
  const given = LIMITS.filter((field) => values.has(field)).map((field) => {
    const value = String(values.get(field)).trim();
    if (!/^[1-9]\d{0,14}$/.test(value))
      throw lineError(line, `${field} must be a whole number from 1 up, in digits alone.`);
    return [field, Number(value)];
  });
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

export function rowOf(line: number, values: ReadonlyMap<Field, unknown>): UserRow {
  const [name, password, roleText] = (["name", "password", "role"] as const).map((field) => {
    const value = values.get(field);
    if (value === undefined || typeof value === "string") return value;
    throw lineError(line, `the ${field} must be text, in quotes.`);
  });
  if (name === undefined) throw lineError(line, "it has no name.");
  const role = ROLES.find((each) => each === roleText?.trim().toLowerCase());
  if (roleText !== undefined && !role) throw lineError(line, `the role must be one of ${ROLES.join(", ")}.`);
  if (password !== undefined && /^\$[67]\$.*\$/.test(password))
    throw lineError(line, "the password is a hash. Import Mosquitto's file with the format mosquitto.");
  return { line, name: name.trim(), password, role, limits: limitsOf(line, values) };
}
