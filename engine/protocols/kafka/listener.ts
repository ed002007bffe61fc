import type { Logger } from "../../common/logger";
import type { Broker } from "../../types";
import { type Listener, startListener } from "../socket/listener";
import type { KafkaNode } from "./context";
import { KafkaSession } from "./session";
import { TopicIds } from "./topic-lookup";

export interface KafkaListenerOptions {
  readonly broker: Broker;
  readonly host: string;
  readonly port: number;
  readonly advertisedHost: string;
  /** The bound port unless given. */
  readonly advertisedPort?: number;
  readonly logger: Logger;
  readonly onFetched: KafkaNode["onFetched"];
}

export type KafkaListener = Listener;

export async function startKafkaListener(options: KafkaListenerOptions): Promise<KafkaListener> {
  const { broker, host, port, advertisedHost, logger, onFetched } = options;
  const node: KafkaNode = {
    broker,
    topicIds: new TopicIds(broker),
    advertisedHost,
    get advertisedPort() {
      return options.advertisedPort ?? listener.port;
    },
    onFetched,
  };
  const listener: Listener = await startListener({
    protocol: "Kafka",
    host,
    port,
    logger,
    backpressure: broker.backpressure,
    openSession: (connection) => new KafkaSession(node, connection),
  });
  return listener;
}
