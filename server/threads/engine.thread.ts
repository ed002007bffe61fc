/** The engine's thread: storage, the Kafka listener, metrics and the admin interface. */
import { createAdmin } from "../../engine/admin";
import { type AdminCall, type Outcome, serveAdmin, toOutcome } from "../../engine/admin/calls";
import { openBroker } from "../../engine/broker";
import { BrokerError } from "../../engine/common/errors";
import { Metrics } from "../../engine/metrics/metrics";
import { startKafkaListener } from "../../engine/protocols/kafka/listener";
import { version } from "../../package.json";
import { formatAddress, listenFailure } from "../address";
import type { ListenerPlan } from "../config/listeners";
import type { Settings } from "../config/settings";
import { createLogger } from "../logger";
import { serveThread } from "./bridge";

export interface EngineOptions {
  readonly settings: Settings;
  readonly listeners: ListenerPlan;
  readonly httpAddress: string;
}

export interface EngineThread {
  /** Resolves with the Kafka port once it serves. */
  start(options: EngineOptions): Promise<Outcome<number>>;
  call: AdminCall;
  stop(): Promise<void>;
}

let running: Pick<EngineThread, "call" | "stop"> | undefined;

async function start({ settings, listeners, httpAddress }: EngineOptions): Promise<number> {
  const logger = createLogger(settings.logLevel);
  const metrics = new Metrics();
  const broker = await openBroker({
    dataDir: settings.dataDir,
    nodeId: settings.nodeId,
    memoryBudgetBytes: settings.memoryBudget,
    minFreeDiskBytes: settings.minFreeDisk,
    defaultPartitions: settings.defaultPartitions,
    logger,
    traffic: metrics,
  });
  const kafka = await startKafkaListener({
    ...listeners.kafka,
    broker,
    logger,
    onFetched: (topic, engine, messages, bytes) =>
      metrics.onDelivered(topic, engine, "kafka", messages, bytes),
  }).catch(async (error: unknown) => {
    await broker.close();
    throw listenFailure(
      "kafka",
      listeners.kafka,
      error instanceof BrokerError ? (error.cause ?? error) : error,
    );
  });
  metrics.start();

  const admin = createAdmin(broker, metrics, {
    version,
    addresses: { kafka: formatAddress(listeners.kafka.advertisedHost, kafka.port), http: httpAddress },
    anonymousListeners: listeners.anonymous,
    minFreeDiskBytes: settings.minFreeDisk,
    connectionCount: () => kafka.connectionCount,
  });
  running = {
    call: serveAdmin(admin),
    async stop() {
      await kafka.close();
      await broker.close();
    },
  };
  return kafka.port;
}

serveThread({
  start: (options) => toOutcome(() => start(options)),
  call: async (method, request) =>
    running?.call(method, request) ?? {
      error: { code: "SHUTTING_DOWN", message: "The node is shutting down" },
    },
  async stop() {
    const stopping = running;
    running = undefined;
    await stopping?.stop();
  },
} satisfies EngineThread);
