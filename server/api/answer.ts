/** What a route returns, and how that is sent. */
import type { ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { constants, createGzip, gzip } from "node:zlib";
import { addressMatcher } from "../../engine/common/address";
import type { ApiRequest } from "./request";

export interface Answer {
  readonly status?: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** A stream that fails breaks the connection before the last chunk, so no client takes it for complete. */
  readonly body?: string | Uint8Array | AsyncIterable<Uint8Array>;
}

const JSON_TYPE = { "content-type": "application/json" };
const MIN_GZIP_BYTES = 1024;
/** Not the live stream, whose few bytes a second are not worth a compressor for each tab. */
const COMPRESSIBLE = /json|^text\/(?!event-stream)/;
const TAKES_GZIP = /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i;
const GZIP = { level: constants.Z_BEST_SPEED, flush: constants.Z_SYNC_FLUSH };

const compress = promisify(gzip);
const isLoopback = addressMatcher(["127.0.0.0/8", "::1"]);

export const jsonAnswer = (value: unknown, status = 200, headers?: Answer["headers"]): Answer => ({
  status,
  headers: headers ? { ...JSON_TYPE, ...headers } : JSON_TYPE,
  body: JSON.stringify(value),
});

/** On one machine, to compress takes longer than to send. */
const paysToCompress = ({ incoming, visitor }: ApiRequest, type = ""): boolean =>
  TAKES_GZIP.test(incoming.headers["accept-encoding"] ?? "") &&
  COMPRESSIBLE.test(type) &&
  !isLoopback(visitor.address);

export async function send(
  request: ApiRequest,
  response: ServerResponse,
  { status = 200, headers = {}, body }: Answer,
): Promise<void> {
  response.statusCode = status;
  for (const [name, value] of Object.entries(headers)) response.appendHeader(name, value);
  if (body === undefined || request.method === "HEAD") return void response.end();
  const isWhole = typeof body === "string" || body instanceof Uint8Array;
  const isGzipped =
    !(isWhole && body.length < MIN_GZIP_BYTES) && paysToCompress(request, headers["content-type"]);
  if (isGzipped) response.setHeader("content-encoding", "gzip");
  if (isWhole) response.end(isGzipped ? await compress(body, GZIP) : body);
  else await (isGzipped ? pipeline(body, createGzip(GZIP), response) : pipeline(body, response));
}
