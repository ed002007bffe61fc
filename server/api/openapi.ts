import { generateOpenApiDocument, type OpenAPIObject } from "trpc-to-openapi";
import { z } from "zod";
import type { ZodOpenApiPathsObject, ZodOpenApiResponseObject } from "zod-openapi";
import { version } from "../../package.json";
import { transferPaths } from "../transfer/schemas";
import { REST_PREFIX } from "./rest";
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
    tags: ["Topics", "Messages", "Segments", "Node"],
    paths: streamingPaths,
    defs: { Error: errorSchema },
  });
  for (const operations of Object.values(document.paths ?? {})) {
    for (const { responses } of Object.values(operations)) responses.default = errorReference;
  }
  return document;
}
