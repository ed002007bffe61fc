/** Reads the values of options. Each refusal names its option. */
import { messageOf } from "../../engine/common/errors";
import { expected, integer, listOf, type Parser, spanMsOf } from "../config/values";

export function parsed<Value>(
  option: string,
  text: string | undefined,
  parse: Parser<Value>,
): Value | undefined {
  try {
    return text === undefined ? undefined : parse(text);
  } catch (error) {
    throw new Error(`${option} cannot be ${JSON.stringify(text)}: ${messageOf(error)}`);
  }
}

export const signed: Parser<number> = (text) =>
  /^[-+]?\d{1,15}$/.test(text) ? Number(text) : expected("a whole number");

export const partition: Parser<number> = integer(0, 9_999);

export const partitions: Parser<number[]> = (text) => {
  const numbers = [...new Set(listOf(partition)(text))];
  return numbers.length > 0 ? numbers : expected("partitions, such as 0,2");
};

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;

/** In epoch milliseconds. A date with no zone is in this machine's. */
export const time: Parser<number> = (text) => {
  if (/^(0|\d{12,15})$/.test(text)) return Number(text);
  const [, date, clock = "00:00", zone = ""] = ISO_TIME.exec(text) ?? [];
  // `Date` takes 30 February for 2 March.
  const isDay = date !== undefined && new Date(date).toJSON()?.startsWith(date);
  const ms = isDay ? Date.parse(`${date}T${clock}${zone}`) : Date.now() - spanMsOf(text.replace(/^-/, ""));
  return Number.isNaN(ms)
    ? expected("a time such as 2026-03-25T14:30:00Z, epoch milliseconds (not seconds), or an age such as 15m")
    : Math.max(0, ms);
};

export const pair: Parser<[name: string, value: string]> = (text) => {
  const [, name = "", value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? expected("NAME=VALUE");
  return [name, value];
};

const ESCAPES: Readonly<Record<string, number>> = { n: 10, r: 13, t: 9, 0: 0, "\\": 92 };

/** With `\n`, `\r`, `\t`, `\0`, `\\` and `\xNN`. */
export const escapedBytes: Parser<Buffer> = (text) =>
  Buffer.concat(
    text.split(/\\(x[\da-fA-F]{2}|.?)/s).map((part, at) => {
      if (at % 2 === 0) return Buffer.from(part);
      if (part.length === 3) return Buffer.from(part.slice(1), "hex");
      return Buffer.of(ESCAPES[part] ?? expected("\\n, \\r, \\t, \\0, \\\\ or \\xNN after a backslash"));
    }),
  );

export const separator: Parser<Buffer> = (text) => (text ? escapedBytes(text) : expected("some text"));
