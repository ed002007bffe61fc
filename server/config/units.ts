/** Amounts as people type them, in a setup file or a command. */
import { byteSize, expected, type Parser } from "./values";

const UNIT_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

/** Such as `90s` or `7d`, in milliseconds. NaN for any other text. */
export function spanMsOf(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?(ms|[smhdw])$/.exec(text) ?? [];
  return Math.round(Number(amount) * (UNIT_MS[unit] ?? Number.NaN));
}

const timeSpan: Parser<number> = (text) =>
  Number.isSafeInteger(spanMsOf(text))
    ? spanMsOf(text)
    : expected("milliseconds, or a time such as 90s, 12h or 7d");

/** The parser for a field whose name ends in a unit. A bare number is in that unit. */
export function amountParserOf(field: string): Parser<number> | undefined {
  const parse = field.endsWith("Ms") ? timeSpan : /Bytes$|^bytesPer/.test(field) ? byteSize : undefined;
  return parse && ((text) => (/^-?\d+$/.test(text) ? Number(text) : parse(text)));
}
