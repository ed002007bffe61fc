/** One message's value as a file, so that a large one never passes through a page. */
import contentDisposition from "content-disposition";
import { z } from "zod";
import type { ZodOpenApiOperationObject, ZodOpenApiPathsObject } from "zod-openapi";
import type { MessageView } from "../../engine/admin/types";
import { parseQuery } from "../api/request-input";
import { routeHandler } from "../api/route-handler";
import { vhost } from "../api/schemas/amqp";
import { messagePlace } from "../api/schemas/messages";

interface NamedRoute {
  params: Promise<{ name: string }>;
}

const topicQuery = z.strictObject(messagePlace);
const queueQuery = topicQuery.extend({ vhost });
const retainedQuery = z.strictObject({});

/** Under a type that no browser will run. A tombstone gives an empty file. */
function fileOf(stem: string, { value, encoding }: Pick<MessageView, "value" | "encoding">): Response {
  const fileName = `${stem.replace(/[/\\]/g, "_")}.${encoding === "utf8" ? "txt" : "bin"}`;
  const bytes = Buffer.from(value ?? "", encoding);
  return new Response(bytes, {
    headers: {
      "content-type": "application/octet-stream",
      "content-length": `${bytes.length}`,
      "content-disposition": contentDisposition(fileName, { fallback: fileName.replace(/[^ -~]/gu, "_") }),
    },
  });
}

export const handleTopicValue = routeHandler(
  ["getMessage"],
  async (admin, request, { params }: NamedRoute) => {
    const [{ name }, place] = [await params, parseQuery(request, topicQuery)];
    return fileOf(`${name}-${place.partition}-${place.offset}`, await admin.getMessage({ ...place, name }));
  },
);

export const handleQueueValue = routeHandler(
  ["getQueueMessage"],
  async (admin, request, { params }: NamedRoute) => {
    const [{ name }, place] = [await params, parseQuery(request, queueQuery)];
    return fileOf(`${name}-${place.offset}`, await admin.getQueueMessage({ ...place, name }));
  },
);

export const handleRetainedValue = routeHandler(
  ["getRetained"],
  async (admin, request, { params }: NamedRoute) => {
    const [{ name }] = [await params, parseQuery(request, retainedQuery)];
    return fileOf(name, await admin.getRetained({ topic: name }));
  },
);

const CALLS = [
  ["/topics/{name}/value", "messages", "Messages", topicQuery, handleTopicValue],
  ["/queues/{name}/value", "queues", "Queues", queueQuery, handleQueueValue],
  ["/mqtt/retained/{name}/value", "mqtt", "MQTT", retainedQuery, handleRetainedValue],
] as const;

export const VALUE_ROUTES = CALLS.map(([path, , , , { calls }]) => ({ method: "GET", path, calls }));

export const valuePaths: ZodOpenApiPathsObject = Object.fromEntries(
  CALLS.map(([path, router, tag, query]) => {
    const content = { "application/octet-stream": { schema: { type: "string", format: "binary" } } } as const;
    const get: ZodOpenApiOperationObject = {
      operationId: `${router}-value`,
      tags: [tag],
      summary: "Download one message's value",
      requestParams: { path: z.object({ name: z.string().min(1) }), query },
      responses: { 200: { description: "Its bytes", content } },
    };
    return [path, { get }];
  }),
);
