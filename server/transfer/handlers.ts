import { Readable } from "node:stream";
import { BrokerError } from "../../engine/common/errors";
import { parseQuery } from "../api/request-input";
import { routeHandler } from "../api/route-handler";
import { getRuntime } from "../runtime";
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

/** Each page is a call of its own, so an export ends with the right to read. */
export const handleExport = routeHandler(["readMessages"], async (admin, request, { params }: TopicRoute) => {
  const { name } = await params;
  const query = { ...parseQuery(request, exportQuery), name };
  const { headers, chunks } = await exportTopic(admin, query, request.signal);
  return new Response(request.method === "HEAD" ? null : bodyOf(chunks, name, request.signal), { headers });
});

export const handleImport = routeHandler(
  ["getTopicToImport", "publish"],
  async (admin, request, { params }: TopicRoute) => {
    const { name } = await params;
    const query = parseQuery(request, importQuery);
    if (request.headers.get("content-type")?.startsWith("multipart/")) {
      throw new BrokerError("INVALID_ARGUMENT", "Send the file itself as the body, not a form that holds it");
    }
    checkUploadSize(Number(request.headers.get("content-length")));
    // Cancelling would cut the connection before a refusal is sent.
    const upload = request.body?.values({ preventCancel: true }) ?? Readable.from([]);
    const target = { getTopic: admin.getTopicToImport, publish: admin.publish };
    try {
      return Response.json(await importFile(target, { ...query, name }, upload, request.signal));
    } catch (error) {
      // A client that went away is no fault of the node's.
      throw request.signal.aborted ? new BrokerError("INVALID_ARGUMENT", "The upload was cut short") : error;
    }
  },
);
