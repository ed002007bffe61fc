import { generateOpenApiDocument, type OpenAPIObject } from "trpc-to-openapi";
import { z } from "zod";
import type { ZodOpenApiPathsObject, ZodOpenApiResponseObject } from "zod-openapi";
import { version } from "../../package.json";
import { transferPaths } from "../transfer/schemas";
import { REST_PREFIX, routes } from "./rest";
import { appRouter } from "./router";

/** Calls that stream, and so are route handlers and not procedures. Paths are relative to `/api/v1`. */
const streamingPaths: ZodOpenApiPathsObject = transferPaths;

const errorSchema = z.object({ code: z.string(), message: z.string() });

const errorReference: ZodOpenApiResponseObject = {
  description: "An error, with a 4xx or 5xx status",
  content: { "application/json": { schema: { $ref: "#/components/schemas/Error" } } },
};

export function openApiDocument(): OpenAPIObject {
  const document = generateOpenApiDocument(appRouter, {
    title: "BraidMQ",
    description:
      "Times are epoch milliseconds. Names in paths are URL-encoded. An unknown field is an error.",
    version,
    baseUrl: REST_PREFIX,
    securitySchemes: {},
    tags: [
      "Topics",
      "Messages",
      "Segments",
      "Consumer groups",
      "Queues",
      "Exchanges",
      "Virtual hosts",
      "Node",
      "Cluster",
    ],
    paths: streamingPaths,
    defs: { Error: errorSchema },
  });
  for (const operations of Object.values(document.paths ?? {})) {
    for (const { responses } of Object.values(operations)) responses.default = errorReference;
  }
  for (const { path, method } of routes.filter(({ startsJob }) => startsJob)) {
    const responses = document.paths?.[path]?.[method.toLowerCase() as "post" | "delete"]?.responses ?? {};
    responses[202] = { ...responses[200], description: "The job has begun" };
    responses[200].description = "What a dry run found";
  }
  return document;
}
