/** Amounts as people type them, in a setup file or a command. */
import { byteSize, expected, type Parser, spanMsOf } from "./values";

const timeSpan: Parser<number> = (text) =>
  Number.isSafeInteger(spanMsOf(text))
    ? spanMsOf(text)
    : expected("milliseconds, or a time such as 90s, 12h or 7d");

/** The parser for a field whose name ends in a unit. A bare number is in that unit. */
export function amountParserOf(field: string): Parser<number> | undefined {
  const parse = field.endsWith("Ms") ? timeSpan : /Bytes$|^bytesPer/.test(field) ? byteSize : undefined;
  return parse && ((text) => (/^-?\d+$/.test(text) ? Number(text) : parse(text)));
}
