import { z } from "zod";
import { EXCHANGE_TYPES } from "../../../engine/admin/types";
import {
  amqpRef,
  binding,
  destinationType,
  exchange,
  fields,
  removal,
  route,
  search,
  vhost,
} from "../schemas/amqp";
import { countedPageOf, dryRun, pageRequest } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const TAG = "Exchanges";
const name = z.string().min(1);

export const exchangesRouter = router({
  list: restProcedure(TAG, "GET /exchanges", "List exchanges, the built-in ones last")
    .calls("listExchanges")
    .input(z.strictObject({ ...pageRequest, vhost: z.string().optional(), search }).prefault({}))
    .output(countedPageOf(exchange))
    .query(({ ctx, input }) => ctx.admin.listExchanges(input)),

  create: restProcedure(TAG, "POST /exchanges", "Create an exchange", "409 if it exists.")
    .calls("createExchange")
    .input(
      z
        .strictObject({
          name,
          vhost,
          type: z.enum(EXCHANGE_TYPES),
          durable: z.boolean().default(true),
          autoDelete: z.boolean().default(false),
          internal: z.boolean().default(false),
          arguments: fields.default({}),
        })
        .meta({ examples: [{ name: "events", type: "topic" }] }),
    )
    .output(exchange)
    .mutation(({ ctx, input }) => ctx.admin.createExchange(input)),

  get: restProcedure(
    TAG,
    "GET /exchanges/{name}",
    "Get an exchange",
    "The one with no name is `amq.default`.",
  )
    .calls("getExchange")
    .input(amqpRef)
    .output(exchange)
    .query(({ ctx, input }) => ctx.admin.getExchange(input)),

  route: restProcedure(TAG, "POST /exchanges/{name}/route", "Show where a message would go; sends nothing")
    .calls("testRoute")
    .input(amqpRef.extend({ routingKey: z.string().default(""), headers: fields.default({}) }))
    .output(route)
    .mutation(({ ctx, input }) => ctx.admin.testRoute(input)),

  delete: restProcedure(TAG, "DELETE /exchanges/{name}", "Delete an exchange with its bindings")
    .calls("deleteExchange")
    .input(amqpRef.extend({ dryRun }))
    .output(removal)
    .mutation(({ ctx, input }) => ctx.admin.deleteExchange(input)),
});

export const bindingsRouter = router({
  list: restProcedure(TAG, "GET /bindings", "List the bindings of a virtual host")
    .calls("listBindings")
    .input(
      z
        .strictObject({
          ...pageRequest,
          vhost,
          source: name.optional().describe("Only those from this exchange"),
          queue: name.optional().describe("Only those to this queue"),
          exchange: name.optional().describe("Only those to this exchange"),
        })
        .prefault({}),
    )
    .output(countedPageOf(binding))
    .query(({ ctx, input }) => ctx.admin.listBindings(input)),

  create: restProcedure(TAG, "POST /bindings", "Bind a queue or an exchange", "A repeat changes nothing.")
    .calls("createBinding")
    .input(
      z
        .strictObject({
          vhost,
          source: name,
          destinationType: destinationType.default("queue"),
          destination: name,
          routingKey: z.string().default(""),
          arguments: fields.default({}),
        })
        .meta({ examples: [{ source: "events", destination: "jobs", routingKey: "order.*" }] }),
    )
    .output(binding)
    .mutation(({ ctx, input }) => ctx.admin.createBinding(input)),

  delete: restProcedure(TAG, "DELETE /bindings/{id}", "Delete a binding")
    .calls("deleteBinding")
    .input(z.strictObject({ id: name, dryRun }))
    .output(removal)
    .mutation(({ ctx, input }) => ctx.admin.deleteBinding(input)),
});
