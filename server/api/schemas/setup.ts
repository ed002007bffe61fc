import { z } from "zod";
import { EXCHANGE_TYPES } from "../../../engine/admin/amqp/types";
import {
  type ApplyReport,
  QUEUE_TOPIC_FIELDS,
  SETUP_KINDS,
  type Setup,
} from "../../../engine/admin/setup/types";
import { limits, role, ruleFields } from "./accounts";
import { destinationType, fields, queueType } from "./amqp";
import { count } from "./common";
import { topicSchema } from "./messages";
import { topicFields } from "./topics";

const name = z.string().min(1);
const vhost = name.optional().describe("`/` unless given");
const listOf = <Entry extends z.ZodType>(entry: Entry) => z.array(entry).optional();

const declared = {
  durable: z.boolean().optional().describe("True unless given"),
  autoDelete: z.boolean().optional(),
  arguments: fields.optional().describe("As a client would declare them"),
  policy: fields
    .optional()
    .describe("Arguments that take effect, and that a client's declare need not repeat"),
};

type QueueTopicField = (typeof QUEUE_TOPIC_FIELDS)[number];
const queueTopicFields = Object.fromEntries(QUEUE_TOPIC_FIELDS.map((each) => [each, topicFields[each]]));

export const userEntry = z.strictObject({ name, role: role.optional(), limits: limits.optional() });

export const setup = z.strictObject({
  version: z.literal(1).optional().describe("Of this format"),
  topics: listOf(z.strictObject({ name, ...topicFields, schema: topicSchema.nullable().optional() })),
  vhosts: listOf(z.strictObject({ name, defaultQueueType: queueType.optional() })),
  exchanges: listOf(
    z.strictObject({
      name,
      vhost,
      type: z.enum(EXCHANGE_TYPES),
      internal: z.boolean().optional(),
      ...declared,
    }),
  ),
  queues: listOf(
    z.strictObject({
      name,
      vhost,
      ...declared,
      topic: z
        .strictObject(queueTopicFields as Pick<typeof topicFields, QueueTopicField>)
        .optional()
        .describe("Settings of the queue's own topic"),
    }),
  ),
  bindings: listOf(
    z.strictObject({
      source: name,
      destination: name,
      vhost,
      destinationType: destinationType.optional().describe("`queue` unless given"),
      routingKey: z.string().optional(),
      arguments: fields.optional(),
    }),
  ),
  users: listOf(userEntry),
  rules: listOf(z.strictObject(ruleFields).partial({ effect: true, resource: true, vhost: true })),
}) satisfies z.ZodType<Setup>;

const removes = z.object({ messages: z.number(), bytes: z.number() }).describe("What went, or would go");
const warnings = z.array(z.string());

export const applyReport = z.object({
  dryRun: z.boolean(),
  changes: z.array(
    z.object({
      action: z.enum(["create", "update", "delete"]),
      kind: z.enum(SETUP_KINDS),
      name: z.string(),
      vhost: z.string().nullable().describe("Null unless it is in another virtual host than `/`"),
      fields: z
        .array(z.object({ name: z.string(), from: z.string().nullable(), to: z.string().nullable() }))
        .describe("Values are as JSON. Those of a password are null"),
      removes,
      losesData: z.boolean().describe("It removes messages, or may, and so needs `allowDataLoss`"),
      warnings,
    }),
  ),
  unchanged: count.describe("How many entries were in place already"),
  removes,
  warnings,
}) satisfies z.ZodType<ApplyReport>;
