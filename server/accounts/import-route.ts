/** `POST /users/import`, whose body is a file. It holds passwords, so it stays in memory. */
import { z } from "zod";
import type { ZodOpenApiPathsObject } from "zod-openapi";
import { IF_EXISTS, MAX_USER_FILE_BYTES, USER_FILE_FORMATS } from "../../engine/access/import/types";
import { BrokerError } from "../../engine/common/errors";
import { jsonAnswer } from "../api/answer";
import { parseQuery, readBytes, refuseForm } from "../api/request-input";
import { plainRoute } from "../api/route";
import { count, dryRun } from "../api/schemas/common";
import { encodingOf } from "../transfer/import/spool";

export const userImportQuery = z.strictObject({
  format: z.enum(USER_FILE_FORMATS),
  ifExists: z.enum(IF_EXISTS).default("refuse").describe("What becomes of a row whose user exists"),
  dryRun,
});

export const userImportOutcome = z.object({
  created: count,
  updated: count,
  skipped: count,
  admins: z.array(z.string()).describe("Those that it makes admins, or changes as admins"),
  dryRun: z.boolean(),
  jobId: z.string().nullable().describe("Follow it at `/jobs/{id}`. Null unless the import goes on"),
  warnings: z.array(z.string()),
});

const content = { "application/json": { schema: userImportOutcome } };

export const userImportPaths: ZodOpenApiPathsObject = {
  "/users/import": {
    post: {
      operationId: "users-import",
      tags: ["Users"],
      summary: "Create the users of a file, all or none",
      description:
        "CSV or JSON lines with `name`, `password`, `role` and limits, or Mosquitto's password file. A bad row is reported by line.",
      requestParams: { query: userImportQuery },
      requestBody: {
        required: true,
        content: { "application/octet-stream": { schema: { type: "string", format: "binary" } } },
      },
      responses: {
        200: { description: "What was stored, or what a dry run found", content },
        202: { description: "The passwords are being hashed", content },
      },
    },
  },
};

function textOf(bytes: Buffer): string {
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  const at = text.search(/\ufffd|\0/);
  if (at < 0) return text;
  const line = text.slice(0, at).split(/\r\n|\n|\r/).length;
  const problem = `Line ${line}: the text is not UTF-8. Save the file as UTF-8.`;
  throw new BrokerError("INVALID_ARGUMENT", `Nothing was imported. ${problem}`);
}

export const userImportRoute = plainRoute(
  "POST /api/v1/users/import",
  ["importUsers"],
  async (admin, request) => {
    const query = parseQuery(request, userImportQuery);
    refuseForm(request);
    const result = await admin.importUsers({
      ...query,
      file: textOf(await readBytes(request, MAX_USER_FILE_BYTES)),
    });
    return jsonAnswer(result, result.jobId ? 202 : 200);
  },
);
