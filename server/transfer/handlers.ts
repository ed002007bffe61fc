import { BrokerError } from "../../engine/common/errors";
import { jsonAnswer } from "../api/answer";
import { parseQuery, refuseForm } from "../api/request-input";
import { nameIn, plainRoute } from "../api/route";
import { getRuntime } from "../runtime";
import { exportTopic } from "./export/export-topic";
import { importFile } from "./import/import-file";
import { checkUploadSize } from "./import/spool";
import { exportQuery, importQuery } from "./schemas";

/** Once the status is sent, only the log can say why a file is incomplete. */
async function* loggingFailure(
  chunks: AsyncIterable<Uint8Array>,
  topic: string,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  try {
    yield* chunks;
  } catch (error) {
    if (!signal.aborted) getRuntime().logger.warn({ err: error, topic }, "An export was cut short");
    throw error;
  }
}

/** Each page is a call of its own, so an export ends with the right to read. */
export const exportRoute = plainRoute(
  "GET /api/v1/topics/{name}/export",
  ["readMessages"],
  async (admin, request) => {
    const query = { ...parseQuery(request, exportQuery), name: nameIn(request) };
    const { headers, chunks } = await exportTopic(admin, query, request.signal);
    return { headers, body: loggingFailure(chunks, query.name, request.signal) };
  },
);

export const importRoute = plainRoute(
  "POST /api/v1/topics/{name}/import",
  ["getTopicToImport", "publish"],
  async (admin, request) => {
    const { incoming, signal } = request;
    const query = { ...parseQuery(request, importQuery), name: nameIn(request) };
    refuseForm(request);
    checkUploadSize(Number(incoming.headers["content-length"] ?? 0));
    // To destroy it would cut the connection before a refusal is sent.
    const upload = incoming.iterator({ destroyOnReturn: false });
    const target = { getTopic: admin.getTopicToImport, publish: admin.publish };
    try {
      return jsonAnswer(await importFile(target, query, upload, signal));
    } catch (error) {
      // A client that went away is no fault of the node's.
      throw incoming.socket.destroyed
        ? new BrokerError("INVALID_ARGUMENT", "The upload was cut short")
        : error;
    }
  },
);
