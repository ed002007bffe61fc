import { z } from "zod";
import {
  MQTT_DROP_REASONS,
  type MqttSummary,
  type RetainedRemoval,
  type RetainedView,
  type SessionRemoval,
  type SessionView,
  type TreePage,
} from "../../../engine/admin/types";
import { client } from "./clients";
import { count, pageOf, time } from "./common";
import { encoding, header } from "./messages";

const qos = z.int().min(0).max(2);
const payload = z.object({ value: z.string(), encoding, valueBytes: count, truncated: z.boolean() });

export const mqttSummary = z.object({
  connections: count,
  sessions: count.describe("Connected or not"),
  offlineSessions: count,
  subscriptions: count,
  retained: count,
  retainedBytes: count,
  dropped: z.record(z.enum(MQTT_DROP_REASONS), count).describe("Since each live node started"),
  incomplete: z.boolean().describe("A node did not answer or a shard is loading, so figures may be too low"),
}) satisfies z.ZodType<MqttSummary>;

const ifKnown = (meaning: string) => count.nullable().describe(`${meaning}. Null if a node did not answer`);

export const sessionSummary = z.object({
  clientId: z.string(),
  userName: z.string().nullable(),
  node: count.nullable().describe("Where it is connected. Null while it is offline"),
  createdAt: time,
  since: time.describe("When it connected or, if it is offline, disconnected"),
  expirySeconds: count.nullable().describe("How long it outlives its connection. Null is for ever"),
  expiresAt: time.nullable().describe("Null while it is connected, and if it never expires"),
  subscriptionCount: count,
  inFlight: ifKnown("Sent at QoS 1 or 2, and not yet acknowledged"),
  queued: ifKnown("Waiting on disk"),
  dropped: ifKnown("Expired in its queue, or not taken by its present connection"),
});

export const session = sessionSummary.extend({
  connection: client.nullable(),
  will: payload
    .extend({
      topic: z.string(),
      qos,
      retain: z.boolean(),
      delaySeconds: count,
      dueAt: time.nullable().describe("Null while its client is connected"),
    })
    .nullable(),
  subscriptions: z
    .array(
      z.object({
        filter: z.string(),
        qos,
        noLocal: z.boolean(),
        retainAsPublished: z.boolean(),
        identifier: count.nullable(),
      }),
    )
    .describe("The first 1,000"),
}) satisfies z.ZodType<SessionView>;

export const sessionRemoval = z.object({
  clientId: z.string(),
  dryRun: z.boolean(),
  disconnects: z.boolean(),
  publishesWill: z.boolean(),
  removes: z.object({ subscriptions: count, messages: ifKnown("Queued or in flight") }),
}) satisfies z.ZodType<SessionRemoval>;

export const retainedMessage = payload
  .extend({
    topic: z.string(),
    qos,
    timestamp: time,
    expiresAt: time.nullable(),
    headers: z.array(header).describe("Its properties, named as in a record"),
  })
  .meta({ id: "RetainedMessage" }) satisfies z.ZodType<RetainedView>;

export const retainedRemoval = z.object({
  filter: z.string(),
  dryRun: z.boolean(),
  removes: z.object({ messages: count, bytes: count }),
}) satisfies z.ZodType<RetainedRemoval>;

const treeValue = payload.extend({ timestamp: z.number() }).meta({ id: "TreeValue" });

export const treePage = pageOf(
  z.object({
    path: z.string().describe("A topic's name, or a branch's, which is the `prefix` of the level below"),
    kind: z.enum(["branch", "topic"]),
    storedIn: z.string().nullable().describe("Its own topic, or the one that captures it"),
    captured: z.boolean(),
    last: treeValue.nullable(),
    retained: treeValue.nullable(),
  }),
).extend({
  captures: z
    .array(z.string())
    .describe("The topics that capture names here. Only the devices among their newest messages are listed"),
  incomplete: z.boolean().describe("A leader did not answer in time, so entries or values may be missing"),
}) satisfies z.ZodType<TreePage>;
