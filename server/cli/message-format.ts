/** How `consume` prints messages: their exact bytes into a pipe or a file, and nothing harmful on a terminal. */
import type { MessageView } from "../../engine/admin/messages/types";
import { expected } from "../config/values";
import { escapedBytes } from "./values";
import { visibleBytes, visibleJson } from "./visible";

export type Printer = (messages: readonly MessageView[]) => string | Buffer;
type Part = (message: MessageView) => Buffer;

const bytesOf = (text: string | number | null, encoding?: BufferEncoding): Buffer =>
  Buffer.from(`${text ?? ""}`, encoding);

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
  const value: Part = (message) => bytesOf(message.value, message.encoding);
  const fields: Readonly<Record<string, Part>> = {
    v: value,
    // As in kcat.
    s: value,
    k: ({ key, encoding }) => bytesOf(key, encoding),
    h: headersOf,
    t: () => bytesOf(topic),
    p: ({ partition }) => bytesOf(partition),
    o: ({ offset }) => bytesOf(offset),
    T: ({ timestamp }) => bytesOf(timestamp),
    d: ({ timestamp }) => bytesOf(new Date(timestamp).toJSON() ?? timestamp),
    "%": () => bytesOf("%"),
  };
  const parts = format.split(/%(.?)/s).map((text, at): Part => {
    if (at % 2 === 0) {
      const literal = escapedBytes(text);
      return () => literal;
    }
    const field = fields[text] ?? expected(`one of ${Object.keys(fields).join(" ")} after a %`);
    return isTerminal ? (message) => bytesOf(visibleBytes(field(message), "\n\t")) : field;
  });
  return (messages) => Buffer.concat(messages.flatMap((message) => parts.map((part) => part(message))));
}
