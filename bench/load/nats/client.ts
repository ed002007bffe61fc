/**
 * One NATS connection. The protocol is lines of text, and a message's bytes follow its line:
 *   MSG subject sid [reply] size         HMSG subject sid [reply] header-size size
 */
import type { Socket } from "node:net";
import type { Scope } from "../../harness/scope";
import { type Address, connectStream, Replies } from "../stream-socket";
import { fields } from "../wire";

const [LF, SPACE, ZERO, M, H] = [..."\n 0MH"].map((letter) => letter.charCodeAt(0)) as [
  number,
  number,
  number,
  number,
  number,
];
const CRLF_BYTES = 2;
/** Headers begin with "NATS/1.0". If a space follows, they are a status, such as 503 for no responders. */
const STATUS_AT = 8;
const CONNECT = { verbose: false, pedantic: false, echo: false, headers: true, no_responders: true };
const ACK_HEAD = Buffer.from("PUB ");
const ACK_TAIL = Buffer.from(" 0\r\n\r\n");

export function publishPacket(
  subject: string,
  reply: string,
  value: Buffer,
  headers: readonly string[] = [],
): Buffer {
  const block = headers.length > 0 ? `NATS/1.0\r\n${headers.join("\r\n")}\r\n\r\n` : "";
  const sizes = block ? [block.length, block.length + value.length] : [value.length];
  const line = [block ? "HPUB" : "PUB", subject, ...(reply ? [reply] : []), ...sizes].join(" ");
  return fields(Buffer.from(`${line}\r\n${block}`), value, Buffer.from("\r\n"));
}

export interface NatsListener {
  /** From `start` to `end` are the headers, if any, and then the value. Throwing fails the scope. */
  onMessage(bytes: Buffer, start: number, end: number): void;
  onReadDone?(): void;
}

export class NatsClient {
  readonly socket: Socket;
  readonly #replies = new Replies();
  readonly #pongs: (() => void)[] = [];
  #listener: NatsListener | undefined;
  /** Of this read's latest message: its bytes, whether it has headers, and the space before its size. */
  #bytes: Buffer = Buffer.alloc(0);
  #hasHeaders = false;
  #sizeAt = -1;

  constructor(
    private readonly scope: Scope,
    address: Address,
  ) {
    this.socket = connectStream(scope, address, (bytes, filled) => this.#consume(bytes, filled));
    this.socket.write(`CONNECT ${JSON.stringify(CONNECT)}\r\n`);
  }

  /** A connection has one subscription. Resolves when the server has it. */
  subscribe(subject: string, listener: NatsListener): Promise<void> {
    this.#listener = listener;
    this.socket.write(`SUB ${subject} 1\r\nPING\r\n`);
    return this.scope.race(new Promise((resolve) => this.#pongs.push(resolve)));
  }

  /** Sends an empty message to the reply subject of this read's latest message, if it had any. */
  acknowledge(): void {
    if (this.#sizeAt < 0) return;
    const source = this.#bytes;
    const end = this.#hasHeaders ? spaceBefore(source, this.#sizeAt) : this.#sizeAt;
    const start = spaceBefore(source, end) + 1;
    let at = this.#replies.reserve(ACK_HEAD.length + end - start + ACK_TAIL.length);
    const { bytes } = this.#replies;
    // For so few bytes, loops are quicker than calls of `copy`.
    for (let from = 0; from < ACK_HEAD.length; from++) bytes[at++] = ACK_HEAD[from] as number;
    for (let from = start; from < end; from++) bytes[at++] = source[from] as number;
    for (let from = 0; from < ACK_TAIL.length; from++) bytes[at++] = ACK_TAIL[from] as number;
  }

  #consume(bytes: Buffer, filled: number): number {
    this.#bytes = bytes;
    this.#sizeAt = -1;
    let at = 0;
    while (at < filled) {
      let lineFeed = at;
      while (lineFeed < filled && bytes[lineFeed] !== LF) lineFeed++;
      if (lineFeed === filled) break;
      const start = lineFeed + 1;
      const hasHeaders = bytes[at] === H;
      if (!hasHeaders && bytes[at] !== M) {
        this.#onLine(bytes.toString("utf8", at, start - CRLF_BYTES));
        at = start;
        continue;
      }
      const sizeAt = spaceBefore(bytes, lineFeed);
      let sizeBytes = 0;
      for (let digit = sizeAt + 1; digit < start - CRLF_BYTES; digit++)
        sizeBytes = 10 * sizeBytes + (bytes[digit] as number) - ZERO;
      const end = start + sizeBytes;
      if (end + CRLF_BYTES > filled) break;
      if (hasHeaders && bytes[start + STATUS_AT] === SPACE)
        throw new Error(`The server sent ${bytes.toString("utf8", start, end).trim()}`);
      this.#hasHeaders = hasHeaders;
      this.#sizeAt = sizeAt;
      this.#listener?.onMessage(bytes, start, end);
      at = end + CRLF_BYTES;
    }
    this.#listener?.onReadDone?.();
    this.#replies.writeTo(this.socket);
    return at;
  }

  #onLine(line: string): void {
    if (line === "PING") this.socket.write("PONG\r\n");
    else if (line === "PONG") this.#pongs.shift()?.();
    else if (!line.startsWith("INFO")) throw new Error(`The server sent ${line}`);
  }
}

function spaceBefore(bytes: Buffer, end: number): number {
  let at = end - 1;
  while (bytes[at] !== SPACE) at--;
  return at;
}
