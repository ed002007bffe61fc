import { z } from "zod";
import type { ZodOpenApiPathsObject } from "zod-openapi";
import { topicRef } from "../api/schemas/common";
import { messageFilter, publishResult } from "../api/schemas/messages";

export const MEDIA_TYPES = {
  jsonl: "application/x-ndjson",
  csv: "text/csv; charset=utf-8",
  parquet: "application/vnd.apache.parquet",
} as const;

export const exportQuery = z.strictObject({
  format: z.enum(["jsonl", "csv", "parquet"]).default("jsonl"),
  ...messageFilter,
});

export const importQuery = z.strictObject({
  format: z.enum(["jsonl", "csv"]).default("jsonl"),
  dateOrder: z.enum(["dmy", "mdy"]).optional().describe("How to read a date such as 01/02/2024"),
});

export const importResult = publishResult.pick({ count: true, duplicates: true }).extend({
  warnings: z.array(z.string()).optional().describe("What had to be assumed about the file, if anything"),
});

const file = { schema: { type: "string", format: "binary" } } as const;

export const transferPaths: ZodOpenApiPathsObject = {
  "/topics/{name}/export": {
    get: {
      operationId: "messages-export",
      tags: ["Messages"],
      summary: "Download messages as a file",
      description: "Ends at the offsets committed when it began. A failure on the way breaks the connection.",
      requestParams: { path: topicRef, query: exportQuery },
      responses: {
        200: {
          description: "The file, oldest message first",
          content: Object.fromEntries(Object.values(MEDIA_TYPES).map((type) => [type, file])),
        },
      },
    },
  },
  "/topics/{name}/import": {
    post: {
      operationId: "messages-import",
      tags: ["Messages"],
      summary: "Publish the messages of a file",
      description: "The whole file is checked first. A bad row is reported by line, and nothing is written.",
      requestParams: { path: topicRef, query: importQuery },
      requestBody: { required: true, content: { "application/octet-stream": file } },
      responses: {
        200: { description: "What was stored", content: { "application/json": { schema: importResult } } },
      },
    },
  },
};
