import { z } from "zod";
import {
  type AmqpRemoval,
  type BindingView,
  type ExchangeView,
  type ImportReport,
  QUEUE_TYPES,
  type QueueMessage,
  type QueueSummary,
  type QueueView,
  type RedrivePlan,
  type RouteView,
  type VhostView,
} from "../../../engine/admin/types";
import { count, engineName, time } from "./common";
import { pace } from "./groups";
import { message } from "./messages";

const sentences = z.array(z.string());
export const fields = z.record(z.string(), z.unknown());
export const vhost = z.string().min(1).default("/").describe("The virtual host");
export const amqpName = z.string().min(1).describe("URL-encoded in a path. The `id` serves as well");
export const amqpRef = z.strictObject({ name: amqpName, vhost });
export const queueType = z.enum(QUEUE_TYPES);
export const destinationType = z.enum(["queue", "exchange"]);
export const search = z.string().optional().describe("Part of a name, in any letter case");

export const removal = z
  .object({
    dryRun: z.boolean(),
    removes: z.object({ queues: count, exchanges: count, bindings: count, messages: z.number() }),
    warnings: sentences,
  })
  .meta({ id: "AmqpRemoval" }) satisfies z.ZodType<AmqpRemoval>;

export const vhostView = z
  .object({ name: z.string(), defaultQueueType: queueType, queues: count, exchanges: count })
  .meta({ id: "VirtualHost" }) satisfies z.ZodType<VhostView>;

const common = {
  id: z.string(),
  vhost: z.string(),
  name: z.string(),
  durable: z.boolean(),
  autoDelete: z.boolean(),
  arguments: fields,
};

const figures = z.object({
  node: z.number().describe("The queue's home"),
  ready: z.number().describe("Counted in offsets, so too high on a topic with transactions or compaction"),
  unacked: z.number(),
  consumerCount: count,
  rates: z.object({ published: z.number(), delivered: z.number(), acked: z.number() }).describe("Per second"),
  totals: z.object({
    delivered: z.number(),
    acked: z.number(),
    redelivered: z.number(),
    dropped: z.object({ rejected: count, expired: count, maxlen: count, delivery_limit: count }),
  }),
  problem: z.string().nullable().describe("Why it cannot deliver, or pass on its dead letters"),
});

export const queueSummary = z.object({
  ...common,
  type: queueType,
  exclusive: z.boolean(),
  policyArguments: fields.describe("What an imported policy has set, which counts before `arguments`"),
  topic: z.string().nullable().describe("Null where the other protocols cannot see it"),
  ownsTopic: z.boolean().describe("If not, the topic keeps its messages whatever the queue does"),
  engine: engineName.nullable(),
  createdAt: time,
  figures: figures.nullable().describe("Null while the queue's home does not answer"),
}) satisfies z.ZodType<QueueSummary>;

export const queue = queueSummary
  .extend({
    lag: z
      .object({
        secondsBehind: z
          .number()
          .nullable()
          .describe("How long the oldest unacknowledged message has been in the broker"),
        ...pace,
      })
      .nullable()
      .describe("Null while the queue's home does not answer"),
    consumers: z.array(
      z.object({
        label: z.string(),
        node: z.number(),
        prefetch: count,
        unacked: count,
        acked: count,
        ackedPerSecond: z.number().nullable().describe("Over the last 10 to 20 seconds. Null for a newcomer"),
        active: z.boolean(),
      }),
    ),
  })
  .meta({ id: "Queue" }) satisfies z.ZodType<QueueView>;

export const queueMessage = z.object({
  ...message.pick({ partition: true, offset: true, timestamp: true, value: true, encoding: true }).shape,
  valueBytes: count,
  truncated: z.boolean(),
  exchange: z.string(),
  routingKey: z.string(),
  properties: z.record(z.string(), z.string()),
  headers: fields,
  death: z.object({ queue: z.string(), reason: z.string() }).nullable().describe("Its latest, if it has one"),
}) satisfies z.ZodType<QueueMessage>;

export const redrivePlan = z.object({
  dryRun: z.boolean(),
  jobId: z.string().nullable(),
  messages: count.describe("How many it looks at"),
  sample: z
    .array(z.object({ queue: z.string().nullable(), messages: count }))
    .describe("Where the first thousand go. Those under a null queue stay"),
  warnings: sentences,
}) satisfies z.ZodType<RedrivePlan>;

export const exchange = z
  .object({
    ...common,
    type: z.string(),
    internal: z.boolean(),
    builtIn: z.boolean(),
    alternate: z.string().nullable(),
    bindings: count.describe("Those that lead from it"),
    delayed: z.number().nullable().describe("The messages that a delayed exchange holds back"),
  })
  .meta({ id: "Exchange" }) satisfies z.ZodType<ExchangeView>;

export const binding = z
  .object({
    id: z.string(),
    vhost: z.string(),
    source: z.string(),
    sourceId: z.string(),
    destinationType,
    destination: z.string(),
    destinationId: z.string(),
    routingKey: z.string(),
    arguments: fields,
  })
  .meta({ id: "Binding" }) satisfies z.ZodType<BindingView>;

export const route = z.object({
  queues: z.array(z.object({ id: z.string(), name: z.string() })).describe("The first thousand"),
  queueCount: count,
  hops: z.array(
    z.object({
      exchange: z.string(),
      type: z.string(),
      bindings: z.array(binding).describe("Those that match"),
      alternate: z.string().nullable().describe("Where the message goes on to, since none matches"),
      delayMs: count,
    }),
  ),
  warnings: sentences,
}) satisfies z.ZodType<RouteView>;

const counts = z.object({ vhosts: count, exchanges: count, queues: count, bindings: count });

export const importReport = z.object({
  dryRun: z.boolean(),
  created: counts,
  unchanged: counts.describe("Those that exist already, as the file has them"),
  leftOut: z.array(
    z.object({ kind: z.string(), vhost: z.string().nullable(), name: z.string(), reason: z.string() }),
  ),
  warnings: sentences,
}) satisfies z.ZodType<ImportReport>;
