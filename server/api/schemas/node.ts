import { z } from "zod";
import type { Alert, NodeTrafficPoint, Overview } from "../../../engine/admin/types";
import { METRICS_RANGES } from "../../../engine/metrics/ranges";
import { PROTOCOLS } from "../../../engine/topics/types";
import { engineName } from "./common";

export const metricsRange = z
  .enum(METRICS_RANGES)
  .default("5m")
  .describe("A point for each second, 10 seconds, 5 minutes, half hour or 2 hours. Downtime has no points");

export const lagRange = metricsRange.describe(
  "A point for each 5 seconds, minute, half hour, 3 hours or 12 hours. Downtime has no points",
);

export const historyRequest = z.strictObject({
  range: metricsRange,
  node: z.int().optional().describe("One node's, in place of the sum over the live nodes"),
});

export const queueRef = z.object({ id: z.string(), name: z.string(), vhost: z.string() });

export const rates = z
  .object({ messagesIn: z.number(), messagesOut: z.number(), bytesIn: z.number(), bytesOut: z.number() })
  .meta({ id: "Rates", description: "Per second" });

const traffic = rates.extend({ ackP50Ms: z.number().nullable(), ackP99Ms: z.number().nullable() }).meta({
  id: "Traffic",
  description: "Rates are per second. A latency is null when nothing was acknowledged",
});

export const trafficPoint = traffic.extend({ time: z.number() }).meta({ id: "TrafficPoint" });

export const nodeTrafficPoint = trafficPoint
  .extend({ byEngine: z.record(engineName, traffic), byProtocol: z.record(z.enum(PROTOCOLS), traffic) })
  .meta({ id: "NodeTrafficPoint" }) satisfies z.ZodType<NodeTrafficPoint>;

export const alert = z
  .object({
    id: z.string(),
    severity: z.enum(["critical", "warning", "info"]),
    message: z.string(),
    topic: z.string().nullable(),
    queue: queueRef.optional(),
    group: z.string().optional().describe("A consumer group's id"),
  })
  .meta({ id: "Alert" }) satisfies z.ZodType<Alert>;

export const overview = z.object({
  time: z.number(),
  version: z.string(),
  nodeId: z.number(),
  startedAt: z.number(),
  addresses: z.object({ kafka: z.string(), mqtt: z.string(), amqp: z.string(), http: z.string() }),
  tls: z.boolean().describe("Clients connect with TLS"),
  needLogin: z.array(z.enum(PROTOCOLS)).describe("The listeners that admit nobody without a login"),
  needCertificate: z.array(z.enum(PROTOCOLS)).describe("Those that require a client's certificate"),
  topics: z.number(),
  topicsByEngine: z.record(engineName, z.number()),
  partitions: z.number(),
  connections: z.number(),
  usedBytes: z.record(engineName, z.number()),
  memoryBudgetBytes: z.number(),
  diskFreeBytes: z.number(),
  diskTotalBytes: z.number(),
  traffic: nodeTrafficPoint,
  alerts: z.array(alert),
}) satisfies z.ZodType<Overview>;
