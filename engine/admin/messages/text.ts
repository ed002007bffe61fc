/** Turns the strings of a request into bytes, refusing any that the conversion would alter. */
import { BrokerError } from "../../common/errors";
import type { Encoding } from "../types";

const LONE_SURROGATE = /\p{Surrogate}/u;

export function wellFormed(text: string, field: string): string {
  if (!LONE_SURROGATE.test(text)) return text;
  throw new BrokerError("INVALID_ARGUMENT", `${field} is not well-formed Unicode: it holds a lone surrogate`);
}

export function bytesOf(text: string, field: string, encoding: Encoding = "utf8"): Buffer {
  if (encoding === "utf8") return Buffer.from(wellFormed(text, field));
  // The decoder skips what it does not understand, so only a round trip shows that nothing was lost.
  const bytes = Buffer.from(text, "base64");
  if (bytes.toString("base64") === text) return bytes;
  throw new BrokerError("INVALID_ARGUMENT", `${field} is not base64 in the standard alphabet, with padding`);
}
