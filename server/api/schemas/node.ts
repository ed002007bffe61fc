import { z } from "zod";
import type { Alert, NodeTrafficPoint, Overview } from "../../../engine/admin/types";
import { PROTOCOLS } from "../../../engine/topics/types";
import { engineName } from "./common";

export const metricsRange = z
  .enum(["5m", "1h", "24h"])
  .default("5m")
  .describe("A point for each second, each 10 seconds, or each 5 minutes");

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
    queue: z.object({ id: z.string(), name: z.string(), vhost: z.string() }).optional(),
  })
  .meta({ id: "Alert" }) satisfies z.ZodType<Alert>;

export const overview = z.object({
  time: z.number(),
  version: z.string(),
  nodeId: z.number(),
  startedAt: z.number(),
  addresses: z.object({ kafka: z.string(), mqtt: z.string(), amqp: z.string(), http: z.string() }),
  tls: z.boolean().describe("Clients connect with TLS"),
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
