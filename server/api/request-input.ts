/** Reads a REST request's query and body, for a zod schema to check. */
import { TRPCError } from "@trpc/server";
import { z } from "zod";
import { BrokerError, messageOf } from "../../engine/common/errors";
import type { ApiRequest } from "./request";

const MAX_BODY_BYTES = 16 * 1024 * 1024;
/** Two bytes of JSON can cost a whole object, and an error to go with it. */
const MAX_BODY_VALUES = 300_000;
const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, OPEN_OBJECT] = Buffer.from('"\\,[{');

type Fields = Record<string, unknown>;

function unwrap(schema: z.core.$ZodType | undefined): z.core.$ZodType | undefined {
  const wrapped =
    schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return wrapped ? unwrap(schema.unwrap()) : schema;
}

/** Text that is not exactly a number or a boolean stays text, so the schema refuses it by name. */
function fromText(text: string, field: z.core.$ZodType | undefined): unknown {
  if (field instanceof z.ZodNumber && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  if (field instanceof z.ZodBoolean && (text === "true" || text === "false")) return text === "true";
  return text;
}

/** Gives each parameter of a path or query the type of its field in `schema`. */
export function typedParameters(
  parameters: Iterable<[string, string]>,
  schema: z.ZodType,
): [string, unknown][] {
  const object = unwrap(schema);
  const shape: z.ZodRawShape = object instanceof z.ZodObject ? object.shape : {};
  return Array.from(parameters, ([key, text]) => [key, fromText(text, unwrap(shape[key]))]);
}

export function uniqueFields(entries: [string, unknown][]): Fields {
  const seen = new Set<string>();
  for (const [key] of entries) {
    if (seen.has(key)) throw new BrokerError("INVALID_ARGUMENT", `${key}: given more than once`);
    seen.add(key);
  }
  return Object.fromEntries(entries);
}

export function parseQuery<Schema extends z.ZodType>(request: ApiRequest, schema: Schema): z.output<Schema> {
  return schema.parse(uniqueFields(typedParameters(request.query, schema)));
}

export function refuseForm({ incoming }: ApiRequest): void {
  if (incoming.headers["content-type"]?.startsWith("multipart/"))
    throw new BrokerError("INVALID_ARGUMENT", "Send the file itself as the body, not a form that holds it");
}

const tooLarge = (limit: string): TRPCError =>
  new TRPCError({ code: "PAYLOAD_TOO_LARGE", message: `The body holds more than ${limit}` });

/** Every value but the outermost follows a comma or an opening bracket that is outside a string. */
function checkValueCount(json: Buffer): void {
  if (json.length <= MAX_BODY_VALUES) return;
  let values = 0;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      while (++at < json.length && json[at] !== QUOTE) if (json[at] === BACKSLASH) at++;
    } else if (byte === COMMA || byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      if (++values > MAX_BODY_VALUES) throw tooLarge(`${MAX_BODY_VALUES} JSON values`);
    }
  }
}

export function readBytes({ incoming }: ApiRequest, maxBytes: number): Promise<Buffer<ArrayBuffer>> {
  return new Promise((resolve, reject) => {
    if (Number(incoming.headers["content-length"]) > maxBytes) throw tooLarge(`${maxBytes} bytes`);
    const chunks: Buffer[] = [];
    let sizeBytes = 0;
    const onData = (chunk: Buffer): void => {
      // The rest is read and dropped. To cut the connection would lose the refusal.
      if (sizeBytes > maxBytes) return;
      sizeBytes += chunk.length;
      if (sizeBytes <= maxBytes) return void chunks.push(chunk);
      chunks.length = 0;
      reject(tooLarge(`${maxBytes} bytes`));
    };
    const onClose = (): void => {
      if (!incoming.readableEnded) reject(new BrokerError("INVALID_ARGUMENT", "The body was cut short"));
    };
    if (incoming.destroyed) return onClose();
    incoming
      .on("data", onData)
      .on("end", () => resolve(Buffer.concat(chunks)))
      .on("close", onClose);
  });
}

/** The bytes of a JSON body that is within the limits. */
export async function readBody(request: ApiRequest, maxBytes = MAX_BODY_BYTES): Promise<Buffer<ArrayBuffer>> {
  const body = await readBytes(request, maxBytes);
  checkValueCount(body);
  return body;
}

const strictUtf8 = new TextDecoder("utf-8", { fatal: true });

export async function readJsonObject(request: ApiRequest, maxBytes?: number): Promise<Fields> {
  if (request.method === "GET" || request.method === "HEAD") return {};
  const bytes = await readBody(request, maxBytes);
  if (bytes.length === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(request.incoming.headers["content-type"] ?? "")) {
    throw new TRPCError({ code: "UNSUPPORTED_MEDIA_TYPE", message: "Content-Type must be application/json" });
  }
  let body: unknown;
  try {
    body = JSON.parse(strictUtf8.decode(bytes));
  } catch (error) {
    throw new BrokerError("INVALID_ARGUMENT", `The body is not JSON: ${messageOf(error)}`);
  }
  if (typeof body !== "object" || body === null || Array.isArray(body)) {
    throw new BrokerError("INVALID_ARGUMENT", "The body must be a JSON object");
  }
  return body as Fields;
}
