/** One message's value as a file, so that a large one never passes through a page. */
import contentDisposition from "content-disposition";
import { z } from "zod";
import type { ZodOpenApiOperationObject, ZodOpenApiPathsObject } from "zod-openapi";
import type { MessageView } from "../../engine/admin/types";
import type { Answer } from "../api/answer";
import { parseQuery } from "../api/request-input";
import { nameIn, plainRoute, REST_PREFIX } from "../api/route";
import { vhost } from "../api/schemas/amqp";
import { messagePlace } from "../api/schemas/messages";

const topicQuery = z.strictObject(messagePlace);
const queueQuery = topicQuery.extend({ vhost });
const retainedQuery = z.strictObject({});

/** Under a type that no browser will run. A tombstone gives an empty file. */
function fileOf(stem: string, { value, encoding }: Pick<MessageView, "value" | "encoding">): Answer {
  const fileName = `${stem.replace(/[/\\]/g, "_")}.${encoding === "utf8" ? "txt" : "bin"}`;
  const bytes = Buffer.from(value ?? "", encoding);
  return {
    body: bytes,
    headers: {
      "content-type": "application/octet-stream",
      "content-length": `${bytes.length}`,
      "content-disposition": contentDisposition(fileName, { fallback: fileName.replace(/[^ -~]/gu, "_") }),
    },
  };
}

const topicValue = plainRoute("GET /api/v1/topics/{name}/value", ["getMessage"], async (admin, request) => {
  const [name, place] = [nameIn(request), parseQuery(request, topicQuery)];
  return fileOf(`${name}-${place.partition}-${place.offset}`, await admin.getMessage({ ...place, name }));
});

const queueValue = plainRoute(
  "GET /api/v1/queues/{name}/value",
  ["getQueueMessage"],
  async (admin, request) => {
    const [name, place] = [nameIn(request), parseQuery(request, queueQuery)];
    return fileOf(`${name}-${place.offset}`, await admin.getQueueMessage({ ...place, name }));
  },
);

const retainedValue = plainRoute(
  "GET /api/v1/mqtt/retained/{name}/value",
  ["getRetained"],
  async (admin, request) => {
    const [name] = [nameIn(request), parseQuery(request, retainedQuery)];
    return fileOf(name, await admin.getRetained({ topic: name }));
  },
);

const CALLS = [
  [topicValue, "messages", "Messages", topicQuery],
  [queueValue, "queues", "Queues", queueQuery],
  [retainedValue, "mqtt", "MQTT", retainedQuery],
] as const;

export const VALUE_ROUTES = CALLS.map(([route]) => route);

export const valuePaths: ZodOpenApiPathsObject = Object.fromEntries(
  CALLS.map(([{ path }, router, tag, query]) => {
    const content = { "application/octet-stream": { schema: { type: "string", format: "binary" } } } as const;
    const get: ZodOpenApiOperationObject = {
      operationId: `${router}-value`,
      tags: [tag],
      summary: "Download one message's value",
      requestParams: { path: z.object({ name: z.string().min(1) }), query },
      responses: { 200: { description: "Its bytes", content } },
    };
    return [path.slice(REST_PREFIX.length), { get }];
  }),
);
