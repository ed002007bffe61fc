/** How the text of a Kafka config becomes a value, and back. */
import { ERROR, Refusal } from "../errors";

export const TYPE_CODE = { boolean: 1, string: 2, int: 3, long: 5, double: 6, list: 7 } as const;
/** What Java's tools write for "never". */
export const MAX_LONG = "9223372036854775807";
const MAX_LIST_LENGTH = 8192;

export interface ValueType<Value> {
  readonly code: number;
  /** Throws a Refusal that names the config. */
  parse(text: string, name: string): Value;
  format(value: Value): string;
}

export const invalidConfig = (message: string): Refusal => new Refusal(ERROR.INVALID_CONFIG, message);

export const itemsOf = (text: string): string[] =>
  [...new Set(text.split(",").map((item) => item.trim()))].filter(Boolean);

export function long(min = -Number.MAX_SAFE_INTEGER): ValueType<number> {
  return {
    code: TYPE_CODE.long,
    parse(text, name) {
      if (!/^[-+]?\d{1,19}$/.test(text)) throw invalidConfig(`${name} must be a whole number, not ${text}`);
      if (Number(text) < min) throw invalidConfig(`${name} must be at least ${min}, not ${text}`);
      return Math.min(Number(text), Number.MAX_SAFE_INTEGER);
    },
    format: (value) => (value === Number.MAX_SAFE_INTEGER ? MAX_LONG : String(value)),
  };
}

export const int = (min?: number): ValueType<number> => ({ ...long(min), code: TYPE_CODE.int });

/** A time after which something happens. The setting says "never" with -1, and Kafka with the largest long. */
export const deadlineMs: ValueType<number> = {
  code: TYPE_CODE.long,
  parse(text, name) {
    const value = long(1).parse(text, name);
    return value === Number.MAX_SAFE_INTEGER ? -1 : value;
  },
  format: (value) => (value === -1 ? MAX_LONG : String(value)),
};

/** Kafka says "as long as retention keeps it" with -2 and "unlimited" with -1. Both leave all on the disk. */
export const localLimit: ValueType<number> = {
  code: TYPE_CODE.long,
  parse: (text, name) => Math.max(-1, long(-2).parse(text, name)),
  format: (value) => (value === -1 ? "-2" : long().format(value)),
};

export const toggle: ValueType<boolean> = {
  code: TYPE_CODE.boolean,
  parse: (text, name) => flag("true", "false").parse(text, name) === "true",
  format: String,
};

export const ratio: ValueType<number> = {
  code: TYPE_CODE.double,
  parse(text, name) {
    const value = /^[\d.eE+-]{1,32}$/.test(text) ? Number(text) : Number.NaN;
    if (value >= 0 && value <= 1) return value;
    throw invalidConfig(`${name} must be a number from 0 to 1, not ${text}`);
  },
  format: String,
};

/** `texts` holds Kafka's spelling of each value. */
export function spelled<Value extends string>(texts: Readonly<Record<Value, string>>): ValueType<Value> {
  return {
    code: TYPE_CODE.string,
    parse(text, name) {
      const found = Object.entries(texts).find(([, each]) => each === text);
      if (found) return found[0] as Value;
      const choices = Object.values(texts).map((choice) => `"${choice}"`);
      throw invalidConfig(`${name} must be ${choices.join(" or ")}, not "${text}"`);
    },
    format: (value) => texts[value],
  };
}

export const oneOf = <Value extends string>(...values: readonly Value[]): ValueType<Value> =>
  spelled(Object.fromEntries<string>(values.map((value) => [value, value])) as Record<Value, string>);

/** Each of `values` is a sorted list. */
export function oneListOf<Value extends string>(...values: readonly Value[]): ValueType<Value> {
  const { parse, format } = oneOf(...values);
  return { code: TYPE_CODE.list, parse: (text, name) => parse(itemsOf(text).sort().join(","), name), format };
}

export function flag(...values: readonly ("true" | "false")[]): ValueType<string> {
  const { parse } = oneOf(...values);
  return { code: TYPE_CODE.boolean, parse: (text, name) => parse(text.toLowerCase(), name), format: String };
}

export const anyList: ValueType<string> = {
  code: TYPE_CODE.list,
  parse(text, name) {
    if (text.length <= MAX_LIST_LENGTH) return text;
    throw invalidConfig(`${name} cannot be longer than ${MAX_LIST_LENGTH} characters`);
  },
  format: String,
};
