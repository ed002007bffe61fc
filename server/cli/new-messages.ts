/** Makes a message of each line that `produce` reads. */
import { isUtf8 } from "node:buffer";
import type { NewMessage } from "../../engine/admin/messages/types";
import { pair, parsed, separator } from "./values";

export interface MessageOptions {
  input: "lines" | "json" | "raw";
  key?: string;
  keySeparator?: string;
  header?: string[];
  tag?: string;
  tombstones?: boolean;
}

export interface Outgoing {
  readonly message: NewMessage;
  readonly key: Buffer | null;
  /** What a JSON line names. */
  readonly partition?: number | undefined;
  /** About that of the line. */
  readonly sizeBytes: number;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON takes six bytes for each of these
const COSTLY_IN_JSON = /[\0-\x08\x0b\x0c\x0e-\x1f]/;
/** What `consume --json` prints, and a publish does not take. */
const NOT_SENT = /^(topic|partition|offset|valueBytes|truncated)$/;

function encoded(key: Buffer | null, value: Buffer | null): NewMessage {
  if ((!key || isUtf8(key)) && (!value || isUtf8(value))) {
    const text = value?.toString() ?? null;
    if (!text || !COSTLY_IN_JSON.test(text)) return { key: key?.toString(), value: text };
  }
  return { key: key?.toString("base64"), value: value?.toString("base64") ?? null, encoding: "base64" };
}

function fromJson(line: Buffer): Outgoing | undefined {
  if (!isUtf8(line)) throw new Error("it is not UTF-8");
  const text = line.toString().trim();
  if (text === "") return undefined;
  const fields = JSON.parse(text);
  if (typeof fields?.value !== "string" && fields?.value !== null)
    throw new Error(
      'it needs a "value" that is text or null. To send the line itself, leave out --input json',
    );
  if (fields.truncated === true) throw new Error("its value is cut short. Read it without maxValueBytes");
  const message = Object.fromEntries(Object.entries(fields).filter(([name]) => !NOT_SENT.test(name)));
  const key =
    typeof fields.key === "string"
      ? Buffer.from(fields.key, fields.encoding === "base64" ? "base64" : "utf8")
      : null;
  const partition =
    Number.isInteger(fields.partition) && fields.partition >= 0 ? fields.partition : undefined;
  return { message: message as unknown as NewMessage, key, partition, sizeBytes: line.length };
}

/** The function gives nothing for a line that holds no message, and throws why one is wrong. */
export function messageMakerOf(options: MessageOptions): (line: Buffer) => Outgoing | undefined {
  const { input, tag, tombstones } = options;
  const keySeparator = parsed("--key-separator", options.keySeparator, separator);
  const fixedKey = options.key === undefined ? null : Buffer.from(options.key);
  const headers = options.header?.map((text) => {
    const [key = "", value = ""] = parsed("--header", text, pair) ?? [];
    return { key, value };
  });
  const addedBytes = Buffer.byteLength([options.key, tag, options.header].join(""));
  if (input === "json" && (keySeparator || fixedKey || headers || tag !== undefined || tombstones))
    throw new Error("With --input json, each line gives its own key, headers and tag");
  if (input === "json") return fromJson;

  return (line) => {
    const at = keySeparator ? line.indexOf(keySeparator) : -1;
    if (keySeparator && at < 0)
      throw new Error(`it has no ${JSON.stringify(keySeparator.toString())} after a key`);
    const key = keySeparator ? line.subarray(0, at) : fixedKey;
    const value = keySeparator ? line.subarray(at + keySeparator.length) : line;
    const message = encoded(key, tombstones && value.length === 0 ? null : value);
    if (headers) message.headers = headers;
    if (tag !== undefined) message.tag = tag;
    return { message, key, sizeBytes: line.length + addedBytes };
  };
}
