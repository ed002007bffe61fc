import { z } from "zod";
import { dryRun, topicRef } from "../schemas/common";
import { topicSchema } from "../schemas/messages";
import { restProcedure, router } from "../trpc";

const stored = z.object({ schema: topicSchema.nullable() });
const outcome = stored.extend({ dryRun: z.boolean() });

export const schemasRouter = router({
  get: restProcedure("Topics", "GET /topics/{name}/schema", "Get the schema of a topic's values")
    .calls("getSchema")
    .input(topicRef)
    .output(stored)
    .query(({ ctx, input }) => ctx.admin.getSchema(input)),

  set: restProcedure(
    "Topics",
    "PUT /topics/{name}/schema",
    "Give a topic an Avro or Protobuf schema",
    "The console shows values by it. Nothing checks a message against it.",
  )
    .calls("setSchema")
    .input(
      topicRef.extend({ ...topicSchema.shape, dryRun }).meta({
        examples: [{ format: "protobuf", text: 'syntax = "proto3"; message Order { int64 id = 1; }' }],
      }),
    )
    .output(outcome)
    .mutation(({ ctx, input }) => ctx.admin.setSchema(input)),

  delete: restProcedure("Topics", "DELETE /topics/{name}/schema", "Remove a topic's schema")
    .calls("deleteSchema")
    .input(topicRef.extend({ dryRun }))
    .output(outcome)
    .mutation(({ ctx, input }) => ctx.admin.deleteSchema(input)),
});
