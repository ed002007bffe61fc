import { z } from "zod";
import { count, pageOf, pageRequest, topicRef } from "../schemas/common";
import { batch, indexEntry, keyIndex, segment } from "../schemas/segments";
import { restProcedure, router } from "../trpc";

const PARTITION = "/topics/{name}/partitions/{partition}";
const partitionRef = topicRef.extend({ partition: count });
const offset = count.optional().describe("Without a cursor, begin with what holds this offset");
const segmentPageRequest = partitionRef.extend({
  segment: z.string().describe("A segment's `id`"),
  ...pageRequest,
});

export const segmentsRouter = router({
  list: restProcedure("Segments", `GET ${PARTITION}/segments`, "List a partition's segments")
    .calls("listSegments")
    .input(partitionRef.extend({ ...pageRequest, offset }))
    .output(pageOf(segment))
    .query(({ ctx, input }) => ctx.admin.listSegments(input)),

  index: restProcedure(
    "Segments",
    `GET ${PARTITION}/segments/{segment}/index`,
    "List a segment's index entries",
  )
    .calls("listIndexEntries")
    .input(segmentPageRequest.extend({ offset }))
    .output(pageOf(indexEntry))
    .query(({ ctx, input }) => ctx.admin.listIndexEntries(input)),

  keyIndex: restProcedure(
    "Segments",
    `GET ${PARTITION}/segments/{segment}/key-index`,
    "List a key index's slots",
  )
    .calls("getKeyIndex")
    .input(segmentPageRequest)
    .output(keyIndex)
    .query(({ ctx, input }) => ctx.admin.getKeyIndex(input)),

  batch: restProcedure("Segments", `GET ${PARTITION}/batches/{offset}`, "Get the batch that holds an offset")
    .calls("getBatch")
    .input(partitionRef.extend({ offset: count }))
    .output(batch)
    .query(({ ctx, input }) => ctx.admin.getBatch(input)),
});
