/** RabbitMQ's definitions, as `rabbitmqctl export_definitions` and its management page write them. */
import { z } from "zod";

/** Erlang writes an empty table as an empty list. */
const table = z
  .union([z.record(z.string(), z.unknown()), z.array(z.unknown()).max(0), z.null()], {
    error: "expected an object",
  })
  .default({})
  .transform((value) => (value === null || Array.isArray(value) ? {} : value));

/** RabbitMQ takes the words too, and files that were written by hand have them. */
const flag = (byDefault: boolean) =>
  z
    .union([z.boolean(), z.enum(["true", "false"])], { error: "expected true or false" })
    .default(byDefault)
    .transform((value) => String(value) === "true");

const listOf = <Shape extends z.ZodRawShape>(shape: Shape) => z.array(z.looseObject(shape)).default([]);

const vhost = z.string().optional();
const named = { vhost, name: z.string() };
const declared = { ...named, durable: flag(true), auto_delete: flag(false), arguments: table };
const permissions = listOf({ vhost, user: z.string() });
const ignored = z.unknown().optional();

export const definitionsFile = z.strictObject({
  vhosts: listOf({ name: z.string(), default_queue_type: ignored, metadata: ignored, limits: ignored }),
  exchanges: listOf({ ...declared, type: z.string(), internal: flag(false) }),
  queues: listOf({ ...declared, type: z.string().optional() }),
  bindings: listOf({
    vhost,
    source: z.string(),
    destination: z.string(),
    destination_type: z.enum(["queue", "exchange"]),
    routing_key: z.string().default(""),
    arguments: table,
  }),
  policies: listOf({
    ...named,
    pattern: z.string(),
    "apply-to": z.string().default("all"),
    priority: z.number().default(0),
    definition: table,
  }),
  parameters: listOf({ ...named, component: z.string() }),
  global_parameters: listOf({ name: z.string() }),
  users: listOf({ name: z.string() }),
  permissions,
  topic_permissions: permissions,

  // The export of one virtual host has these.
  original_vhost_name: z.string().optional(),
  metadata: ignored,
  limits: ignored,
  description: ignored,

  rabbit_version: ignored,
  rabbitmq_version: ignored,
  product_name: ignored,
  product_version: ignored,
  rabbitmq_definition_format: ignored,
  original_cluster_name: ignored,
  explanation: ignored,
});

export type DefinitionsFile = z.output<typeof definitionsFile>;
