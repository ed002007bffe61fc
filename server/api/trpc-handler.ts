import { fetchRequestHandler } from "@trpc/server/adapters/fetch";
import { callerOf } from "./caller";
import { errorResponse } from "./errors";
import { readBody } from "./request-input";
import { appRouter } from "./router";
import { createContext } from "./trpc";

const MAX_CALLS_PER_BATCH = 100;

export async function handleTrpc(request: Request): Promise<Response> {
  try {
    // tRPC's fetch adapter would read a body of any size.
    const { url, method, headers, signal } = request;
    const body = method === "POST" ? await readBody(request) : undefined;
    return await fetchRequestHandler({
      endpoint: "/api/trpc",
      req: new Request(url, { method, headers, signal, body }),
      router: appRouter,
      createContext: () => createContext(callerOf(request, "trpc")),
      maxBatchSize: MAX_CALLS_PER_BATCH,
    });
  } catch (error) {
    return errorResponse(error);
  }
}
