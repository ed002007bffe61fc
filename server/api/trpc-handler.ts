import { type AnyTRPCProcedure, getTRPCErrorFromUnknown, getTRPCErrorShape } from "@trpc/server";
import { fetchRequestHandler } from "@trpc/server/adapters/fetch";
import { type Answer, jsonAnswer } from "./answer";
import type { ApiRequest } from "./request";
import { readBody } from "./request-input";
import type { Route } from "./route";
import { appRouter, procedures } from "./router";
import { createContext } from "./trpc";

const ENDPOINT = "/api/trpc";
const MAX_CALLS_PER_BATCH = 100;

const utf8 = new TextDecoder();

/** What `httpLink` sends: one query or mutation, with nothing else asked for. */
function isSingleCall({ method, query, incoming: { headers } }: ApiRequest, type: string): boolean {
  if ("trpc-accept" in headers || headers.accept?.includes("jsonl")) return false;
  if (method === "GET") return type === "query" && query.size === (query.has("input") ? 1 : 0);
  return type === "mutation" && query.size === 0 && headers["content-type"] === "application/json";
}

async function callSingle(
  request: ApiRequest,
  path: string,
  procedure: AnyTRPCProcedure,
  input: unknown,
): Promise<Answer> {
  const { type } = procedure._def;
  const ctx = createContext(request.callerVia("trpc"));
  try {
    const getRawInput = async (): Promise<unknown> => input;
    const data: unknown = await procedure({
      path,
      type,
      ctx,
      getRawInput,
      signal: request.signal,
      batchIndex: 0,
    });
    return jsonAnswer({ result: { data } });
  } catch (cause) {
    const error = getTRPCErrorFromUnknown(cause);
    const shape = getTRPCErrorShape({ config: appRouter._def._config, error, type, path, input, ctx });
    return jsonAnswer({ error: shape }, shape.data.httpStatus);
  }
}

/** Undefined if it is not JSON. */
function inputOf(text: string | null): { value: unknown } | undefined {
  try {
    return { value: text ? JSON.parse(text) : undefined };
  } catch {
    return undefined;
  }
}

/** Batches, streams and all that is malformed. */
async function askAdapter(request: ApiRequest, body: Buffer<ArrayBuffer> | undefined): Promise<Answer> {
  const { method, incoming, signal } = request;
  const headers = incoming.headers as Record<string, string>;
  const response = await fetchRequestHandler({
    endpoint: ENDPOINT,
    req: new Request(`http://localhost${incoming.url}`, { method, headers, signal, body }),
    router: appRouter,
    createContext: () => createContext(request.callerVia("trpc")),
    maxBatchSize: MAX_CALLS_PER_BATCH,
  });
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    body: response.body ?? undefined,
  };
}

async function handle(request: ApiRequest): Promise<Answer> {
  // tRPC's own adapters would read a body with any number of values.
  const body = request.method === "POST" ? await readBody(request) : undefined;
  const path = request.params.procedures as string;
  const procedure = procedures.get(path);
  // The adapter's Web objects cost several times what a small call does.
  const input =
    procedure &&
    isSingleCall(request, procedure._def.type) &&
    inputOf(body ? utf8.decode(body) : request.query.get("input"));
  return input ? callSingle(request, path, procedure, input.value) : askAdapter(request, body);
}

/** Each procedure declares its own calls. */
export const TRPC_ROUTES = ["GET", "POST"].map(
  (method): Route => ({ method, path: `${ENDPOINT}/{procedures}`, calls: [], handle }),
);
