import { Readable } from "node:stream";
import { BrokerError } from "../../engine/common/errors";
import { callerOf } from "../api/caller";
import { errorResponse } from "../api/errors";
import { parseQuery } from "../api/request-input";
import { adminFor, getRuntime } from "../runtime";
import { exportTopic } from "./export/export-topic";
import { importFile } from "./import/import-file";
import { checkUploadSize } from "./import/spool";
import { exportQuery, importQuery } from "./schemas";

interface TopicRoute {
  params: Promise<{ name: string }>;
}

/** An error breaks the connection before the last chunk is sent, so no client takes the file for complete. */
function bodyOf(
  chunks: AsyncGenerator<Uint8Array>,
  topic: string,
  signal: AbortSignal,
): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      try {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      } catch (error) {
        if (!signal.aborted) getRuntime().logger.warn({ err: error, topic }, "An export was cut short");
        controller.error(error);
      }
    },
  });
}

export async function handleExport(request: Request, { params }: TopicRoute): Promise<Response> {
  try {
    const { name } = await params;
    const { headers, chunks } = await exportTopic(
      adminFor(callerOf(request, "rest")),
      { ...parseQuery(request, exportQuery), name },
      request.signal,
    );
    return new Response(request.method === "HEAD" ? null : bodyOf(chunks, name, request.signal), { headers });
  } catch (error) {
    return errorResponse(error);
  }
}

export async function handleImport(request: Request, { params }: TopicRoute): Promise<Response> {
  try {
    const { name } = await params;
    const query = parseQuery(request, importQuery);
    if (request.headers.get("content-type")?.startsWith("multipart/")) {
      throw new BrokerError("INVALID_ARGUMENT", "Send the file itself as the body, not a form that holds it");
    }
    checkUploadSize(Number(request.headers.get("content-length")));
    // Cancelling would cut the connection before a refusal is sent.
    const upload = request.body?.values({ preventCancel: true }) ?? Readable.from([]);
    const admin = adminFor(callerOf(request, "rest"));
    return Response.json(await importFile(admin, { ...query, name }, upload, request.signal));
  } catch (error) {
    // A client that went away is no fault of the node's.
    return errorResponse(
      request.signal.aborted ? new BrokerError("INVALID_ARGUMENT", "The upload was cut short") : error,
    );
  }
}
