import { z } from "zod";
import { count, dryRun, noInput, pageOf, pageRequest } from "../schemas/common";
import { maxValueBytes } from "../schemas/messages";
import {
  mqttSummary,
  retainedMessage,
  retainedRemoval,
  session,
  sessionRemoval,
  sessionSummary,
  treePage,
} from "../schemas/mqtt";
import { restProcedure, router } from "../trpc";

const TAG = "MQTT";

const text = z.string().max(65_535);
const filter = text.min(1).describe("An MQTT filter, such as `sensors/+/temp`, or one topic's name");
const sessionRef = z.strictObject({ clientId: text.min(1).describe("URL-encoded in a path") });

const sessionListRequest = z.strictObject({
  ...pageRequest,
  search: text.optional().describe("Part of a client id or user name, in any letter case"),
  state: z.enum(["connected", "offline"]).optional(),
});

export const mqttRouter = router({
  summary: restProcedure(TAG, "GET /mqtt", "Count connections, sessions, retained messages and drops")
    .calls("mqttSummary")
    .input(noInput)
    .output(mqttSummary)
    .query(({ ctx }) => ctx.admin.mqttSummary()),

  tree: restProcedure(
    TAG,
    "GET /mqtt/tree",
    "List one level of the topic tree, with last values",
    "The names that start with `prefix`, each up to its next slash. Values are cut to 256 bytes.",
  )
    .calls("listMqttTree")
    .input(z.strictObject({ ...pageRequest, prefix: text.optional() }).prefault({}))
    .output(treePage)
    .query(({ ctx, input }) => ctx.admin.listMqttTree(input)),

  sessions: restProcedure(TAG, "GET /mqtt/sessions", "List sessions by client id, offline ones too")
    .calls("listSessions")
    .input(sessionListRequest.prefault({}))
    .output(
      pageOf(sessionSummary).extend({
        total: count,
        incomplete: z.boolean().describe("Some may be missing: a coordinator is loading or did not answer"),
      }),
    )
    .query(({ ctx, input }) => ctx.admin.listSessions(input)),

  session: restProcedure(
    TAG,
    "GET /mqtt/sessions/{clientId}",
    "Get a session with its subscriptions and will",
  )
    .calls("getSession")
    .input(sessionRef)
    .output(session)
    .query(({ ctx, input }) => ctx.admin.getSession(input)),

  deleteSession: restProcedure(
    TAG,
    "DELETE /mqtt/sessions/{clientId}",
    "Delete a session with its subscriptions and queued messages",
    "Its client is disconnected, and its will is published.",
  )
    .calls("deleteSession")
    .input(sessionRef.extend({ dryRun }))
    .output(sessionRemoval)
    .mutation(({ ctx, input }) => ctx.admin.deleteSession(input)),

  retained: restProcedure(
    TAG,
    "GET /mqtt/retained",
    "List retained messages by topic",
    "Values are cut to 256 bytes. A page may be short, or empty, while `nextCursor` is set.",
  )
    .calls("listRetained")
    .input(z.strictObject({ ...pageRequest, filter: filter.optional() }).prefault({}))
    .output(pageOf(retainedMessage))
    .query(({ ctx, input }) => ctx.admin.listRetained(input)),

  retainedMessage: restProcedure(TAG, "GET /mqtt/retained/{topic}", "Get a topic's retained message")
    .calls("getRetained")
    .input(z.strictObject({ topic: text.min(1).describe("URL-encoded in a path"), maxValueBytes }))
    .output(
      retainedMessage.extend({
        storedIn: z.string().nullable().describe("The topic that takes publishes to this name"),
      }),
    )
    .query(({ ctx, input }) => ctx.admin.getRetained(input)),

  deleteRetained: restProcedure(
    TAG,
    "DELETE /mqtt/retained",
    "Delete the retained messages that match a filter",
    "Subscribers are not told, and the topics' stored messages stay.",
  )
    .calls("deleteRetained")
    .input(z.strictObject({ filter, dryRun }))
    .output(retainedRemoval)
    .mutation(({ ctx, input }) => ctx.admin.deleteRetained(input)),
});
