import { z } from "zod";
import {
  amqpName,
  amqpRef,
  fields,
  queue,
  queueMessage,
  queueSummary,
  redrivePlan,
  removal,
  search,
  vhost,
} from "../schemas/amqp";
import { countedPageOf, dryRun, pageRequest, topicName } from "../schemas/common";
import { lagPoint } from "../schemas/groups";
import { encoding, maxValueBytes, messagePlace } from "../schemas/messages";
import { lagRange } from "../schemas/node";
import { standing } from "../schemas/segments";
import { jobProcedure, restProcedure, router } from "../trpc";

const TAG = "Queues";

const listRequest = z.strictObject({
  ...pageRequest,
  vhost: z.string().optional().describe("Without it, those of every virtual host"),
  search,
  topic: topicName.optional().describe("Only the queue that reads it"),
});

const createRequest = z.strictObject({
  name: z.string().min(1),
  vhost,
  durable: z.boolean().default(true),
  autoDelete: z.boolean().default(false),
  arguments: fields.default({}).describe("As a client would declare them"),
  dryRun,
});

const MESSAGE = "/queues/{name}/partitions/{partition}/messages/{offset}";

const resendRequest = amqpRef.extend({
  ...messagePlace,
  to: amqpName.optional().describe("Without it, the queue that a dead letter came from, or else this one"),
  edits: z
    .strictObject({
      value: z.string().optional(),
      encoding: encoding.optional(),
      properties: z.record(z.string(), z.string().nullable()).optional().describe("Null removes one"),
      headers: fields.optional(),
      removeHeaders: z.array(z.string()).optional(),
    })
    .optional()
    .describe("What is not named keeps its bytes and its AMQP type"),
  keep: z.boolean().optional().describe("Leave the original in this queue"),
  dryRun,
});

export const queuesRouter = router({
  list: restProcedure(TAG, "GET /queues", "List AMQP queues")
    .calls("listQueues")
    .input(listRequest.prefault({}))
    .output(countedPageOf(queueSummary))
    .query(({ ctx, input }) => ctx.admin.listQueues(input)),

  create: restProcedure(TAG, "POST /queues", "Create a queue", "409 if it exists.")
    .calls("createQueue")
    .input(createRequest.meta({ examples: [{ name: "jobs", arguments: { "x-message-ttl": 60_000 } }] }))
    .output(z.object({ dryRun: z.boolean(), queue: queue.nullable(), warnings: z.array(z.string()) }))
    .mutation(({ ctx, input }) => ctx.admin.createQueue(input)),

  get: restProcedure(TAG, "GET /queues/{name}", "Get a queue with its consumers")
    .calls("getQueue")
    .input(amqpRef)
    .output(queue)
    .query(({ ctx, input }) => ctx.admin.getQueue(input)),

  history: restProcedure(TAG, "GET /queues/{name}/history", "Get a queue's depth over time, oldest first")
    .calls("queueHistory")
    .input(amqpRef.extend({ range: lagRange }))
    .output(z.array(lagPoint))
    .query(({ ctx, input }) => ctx.admin.queueHistory(input)),

  peek: restProcedure(
    TAG,
    "GET /queues/{name}/messages",
    "Look at the next ready messages",
    "They stay as they are, and are not marked as redelivered. An answer holds about 4 MiB at most.",
  )
    .calls("peekQueue")
    .input(amqpRef.extend({ limit: pageRequest.limit, maxValueBytes }))
    .output(z.object({ items: z.array(queueMessage) }))
    .query(({ ctx, input }) => ctx.admin.peekQueue(input)),

  message: restProcedure(TAG, `GET ${MESSAGE}`, "Look at one message, and what has become of it")
    .calls("getQueueMessage")
    .input(amqpRef.extend({ ...messagePlace, maxValueBytes }))
    .output(queueMessage.extend({ state: standing }))
    .query(({ ctx, input }) => ctx.admin.getQueueMessage(input)),

  resend: restProcedure(
    TAG,
    `POST ${MESSAGE}/resend`,
    "Edit a message and send it again",
    "The original leaves this queue once the copy is stored. 409 if it is not ready.",
  )
    .calls("resendQueueMessage")
    .input(resendRequest.meta({ examples: [{ edits: { value: '{"amount":12}' } }] }))
    .output(
      z.object({
        dryRun: z.boolean(),
        queue: z.string(),
        removed: z.boolean(),
        warnings: z.array(z.string()),
      }),
    )
    .mutation(({ ctx, input }) => ctx.admin.resendQueueMessage(input)),

  purge: restProcedure(TAG, "POST /queues/{name}/purge", "Drop a queue's ready messages")
    .calls("purgeQueue")
    .input(amqpRef.extend({ dryRun }))
    .output(removal)
    .mutation(({ ctx, input }) => ctx.admin.purgeQueue(input)),

  redrive: jobProcedure(
    TAG,
    "POST /queues/{name}/redrive",
    "Move dead letters back to the queues that they came from",
    "409 while another redrive of this queue runs.",
  )
    .calls("redriveQueue")
    .input(
      amqpRef.extend({
        limit: z.int().min(1).optional().describe("Without it, all that are ready now"),
        to: amqpName.optional().describe("A queue for all of them, dead letters or not"),
        dryRun,
      }),
    )
    .output(redrivePlan)
    .mutation(({ ctx, input }) => ctx.admin.redriveQueue(input)),

  delete: restProcedure(TAG, "DELETE /queues/{name}", "Delete a queue with its messages and bindings")
    .calls("deleteQueue")
    .input(amqpRef.extend({ dryRun }))
    .output(removal)
    .mutation(({ ctx, input }) => ctx.admin.deleteQueue(input)),
});
