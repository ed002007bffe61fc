/** What the port says to a request that never reaches the application, and how. */
import { maxHeaderSize, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { Refusal } from "./guard";

export const STARTING: Refusal = { status: 503, code: "STARTING", message: "The node is starting" };
export const NOT_HTTPS: Refusal = {
  status: 400,
  code: "INVALID_ARGUMENT",
  message: "This port speaks TLS: use https://",
};
export const FULL: Refusal = {
  status: 503,
  code: "NOT_READY",
  message: "The node has too many HTTP connections",
};
export const DRAINING: Refusal = { status: 503, code: "SHUTTING_DOWN", message: "The node is shutting down" };
export const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
export const UNKNOWN_METHOD: Refusal = {
  status: 405,
  code: "METHOD_NOT_SUPPORTED",
  message: `This port takes only ${METHODS.join(", ")}`,
};
const MALFORMED: Refusal = {
  status: 400,
  code: "INVALID_ARGUMENT",
  message: "The request is not valid HTTP",
};
/** By the code of the parser's error. */
const UNREADABLE: Readonly<Record<string, Refusal>> = {
  HPE_HEADER_OVERFLOW: {
    status: 400,
    code: "INVALID_ARGUMENT",
    message: `The address and the headers hold more than ${maxHeaderSize} bytes`,
  },
  ERR_HTTP_REQUEST_TIMEOUT: { status: 408, code: "TIMEOUT", message: "The request took too long to arrive" },
};
/** To close a socket that has unread input resets it, and its client may never see the refusal. */
const LINGER_MS = 1_000;

export function refuse(response: ServerResponse, { status, code, message }: Refusal): void {
  response.writeHead(status, { "content-type": "application/json", connection: "close" });
  response.end(JSON.stringify({ code, message }));
}

export function rawAnswer({ status, code, message }: Refusal): string {
  const body = JSON.stringify({ code, message });
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-type: application/json`;
  return `${head}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

export function refuseUpgrade(socket: Duplex, refusal: Refusal): void {
  socket.end(rawAnswer(refusal), () => socket.destroy());
}

export function refuseUnreadable({ code = "" }: NodeJS.ErrnoException, socket: Duplex): void {
  // The parser fails again on each further read.
  if (socket.writableEnded) return;
  const answering = (socket as { _httpMessage?: ServerResponse })._httpMessage;
  if (!socket.writable || answering?.headersSent) return void socket.destroy();
  socket.end(rawAnswer(UNREADABLE[code] ?? MALFORMED));
  setTimeout(() => socket.destroy(), LINGER_MS).unref();
}
