/** How `consume` prints messages: their exact bytes into a pipe or a file, and nothing harmful on a terminal. */
import { isUtf8 } from "node:buffer";
import type { MessageView } from "../../engine/admin/messages/types";
import { expected } from "../config/values";
import { escapedBytes } from "./values";
import { visibleBytes, visibleJson } from "./visible";

export type Printer = (messages: readonly MessageView[]) => string | Buffer;
/** Text stays text, so that a page of it becomes bytes in one go. */
type Part = (message: MessageView) => string | Buffer;

const bytesOf = (text: string | null, encoding?: BufferEncoding): Buffer => Buffer.from(text ?? "", encoding);

const contentOf = (text: string | null, encoding: BufferEncoding): string | Buffer =>
  encoding === "utf8" ? (text ?? "") : bytesOf(text, encoding);

function print(messages: readonly MessageView[], parts: readonly Part[]): Buffer {
  const chunks: Buffer[] = [];
  let text = "";
  for (const message of messages) {
    for (const part of parts) {
      const content = part(message);
      if (typeof content === "string") text += content;
      else {
        chunks.push(bytesOf(text), content);
        text = "";
      }
    }
  }
  return Buffer.concat([...chunks, bytesOf(text)]);
}

function headersOf({ headers }: MessageView): Buffer {
  return Buffer.concat(
    headers.flatMap(({ key, keyEncoding, value, encoding }, at) => [
      bytesOf(at > 0 ? "," : ""),
      bytesOf(key, keyEncoding),
      bytesOf("="),
      bytesOf(value, encoding),
    ]),
  );
}

export function jsonPrinter(messages: readonly MessageView[]): string {
  return messages.map(({ valueBytes: _, truncated: __, ...message }) => `${visibleJson(message)}\n`).join("");
}

export function formatPrinter(format: string, topic: string, isTerminal: boolean): Printer {
  const value: Part = (message) => contentOf(message.value, message.encoding);
  const fields: Readonly<Record<string, Part>> = {
    v: value,
    // As in kcat.
    s: value,
    k: ({ key, encoding }) => contentOf(key, encoding),
    h: headersOf,
    t: () => topic,
    p: ({ partition }) => `${partition}`,
    o: ({ offset }) => `${offset}`,
    T: ({ timestamp }) => `${timestamp}`,
    d: ({ timestamp }) => new Date(timestamp).toJSON() ?? `${timestamp}`,
    "%": () => "%",
  };
  const parts = format.split(/%(.?)/s).map((text, at): Part => {
    if (at % 2 === 0) {
      const bytes = escapedBytes(text);
      const literal = isUtf8(bytes) ? bytes.toString() : bytes;
      return () => literal;
    }
    const field = fields[text] ?? expected(`one of ${Object.keys(fields).join(" ")} after a %`);
    return isTerminal ? (message) => visibleBytes(Buffer.from(field(message)), "\n\t") : field;
  });
  return (messages) => print(messages, parts);
}
