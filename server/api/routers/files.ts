/** For tRPC, the calls whose REST body is a file. They hold it whole, so REST is the way for a large one. */
import { Readable } from "node:stream";
import { TRPCError } from "@trpc/server";
import { z } from "zod";
import { wellFormed } from "../../../engine/admin/messages/text";
import { userImportOutcome, userImportQuery } from "../../accounts/import-route";
import { exportTopic } from "../../transfer/export/export-topic";
import { importFile } from "../../transfer/import/import-file";
import { exportQuery, importQuery, importResult } from "../../transfer/schemas";
import { topicName } from "../schemas/common";
import { encoding } from "../schemas/messages";
import { procedure } from "../trpc";

const MAX_EXPORT_BYTES = 16 * 1024 * 1024;
const NEVER = new AbortController().signal;

const file = z.string().describe("Its text");

export const exportMessages = procedure
  .calls("readMessages")
  .input(exportQuery.extend({ name: topicName }))
  .output(z.object({ file: z.string(), encoding: encoding.describe("`base64` for Parquet") }))
  .query(async ({ ctx, input, signal = NEVER }) => {
    const parts: Uint8Array[] = [];
    let sizeBytes = 0;
    for await (const chunk of (await exportTopic(ctx.admin, input, signal)).chunks) {
      sizeBytes += chunk.length;
      if (sizeBytes > MAX_EXPORT_BYTES) {
        const message = "The file is over 16 MiB. Narrow the filters, or export over REST, which streams it";
        throw new TRPCError({ code: "PAYLOAD_TOO_LARGE", message });
      }
      parts.push(chunk);
    }
    const encoding = input.format === "parquet" ? "base64" : "utf8";
    return { file: Buffer.concat(parts).toString(encoding), encoding } as const;
  });

export const importMessages = procedure
  .calls("getTopicToImport", "publish")
  .input(importQuery.extend({ name: topicName, file }))
  .output(importResult)
  .mutation(({ ctx: { admin }, input: { file, ...request }, signal = NEVER }) => {
    const upload = Readable.from([Buffer.from(wellFormed(file, "file"))]);
    return importFile({ getTopic: admin.getTopicToImport, publish: admin.publish }, request, upload, signal);
  });

export const importUsers = procedure
  .calls("importUsers")
  .input(userImportQuery.extend({ file }))
  .output(userImportOutcome)
  .mutation(({ ctx, input }) =>
    ctx.admin.importUsers({ ...input, file: wellFormed(input.file, "file").replace(/^\ufeff/, "") }),
  );
