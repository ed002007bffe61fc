import type { Address } from "../../cluster/group-state";
import { type Listener, type PortOptions, serveProtocol } from "../socket/listener";
import type { OpenConnection } from "../socket/types";
import { AutoCreator } from "./auto-creator";
import type { KafkaNode } from "./context";
import { Endpoint } from "./endpoint";
import { FetchSessions } from "./fetch/fetch-sessions";
import { type KafkaServices, startServices } from "./services";
import { KafkaSession } from "./session";
import { TopicIds } from "./topic-lookup";

export interface KafkaPort {
  /** 0 takes any free one. */
  readonly port: number;
  readonly advertisedHost: string;
  /** The bound port unless given. */
  readonly advertisedPort?: number;
}

export interface KafkaListenerOptions extends PortOptions, KafkaPort {
  /** More ports on `host`, each with an address of its own. */
  readonly further?: readonly KafkaPort[];
  readonly onFetched: KafkaNode["onFetched"];
}

export interface KafkaListener {
  readonly port: number;
  readonly furtherPorts: readonly number[];
  /** For `cluster.advertise`: `kafka`, then `kafka:1` and so on. */
  readonly addresses: Readonly<Record<string, Address>>;
  readonly connectionCount: number;
  connections(): OpenConnection[];
  readonly services: KafkaServices;
  /** Stops accepting, answers what is in flight, and resolves when every connection has closed. */
  close(): Promise<void>;
}

/** Serves Kafka on all of a node's ports. */
export async function startKafkaListener(options: KafkaListenerOptions): Promise<KafkaListener> {
  const { broker, logger, onFetched, further = [] } = options;
  const node: KafkaNode = {
    broker,
    logger,
    topicIds: new TopicIds(broker),
    autoCreator: new AutoCreator(broker.topics),
    fetchSessions: new FetchSessions(),
    onFetched,
  };
  const services = await startServices(node);
  const listeners: Listener[] = [];
  const addresses: Record<string, Address> = {};

  async function listen(name: string, { port, advertisedHost, advertisedPort }: KafkaPort): Promise<number> {
    const endpoint = new Endpoint(broker, name, () => addresses[name] as Address, !!options.transport?.tls);
    const listener = await serveProtocol(
      { ...options, port },
      {
        protocol: "Kafka",
        openSession: (connection) => new KafkaSession(node, endpoint, services, connection),
      },
    );
    listeners.push(listener);
    addresses[name] = { host: advertisedHost, port: advertisedPort ?? listener.port };
    return listener.port;
  }

  async function close(): Promise<void> {
    await Promise.all(listeners.map((listener) => listener.close()));
    await services.close();
  }

  try {
    const port = await listen("kafka", options);
    const furtherPorts: number[] = [];
    for (const [at, each] of further.entries()) furtherPorts.push(await listen(`kafka:${at + 1}`, each));
    return {
      port,
      furtherPorts,
      addresses,
      get connectionCount() {
        return listeners.reduce((count, listener) => count + listener.connections.size, 0);
      },
      connections: () => listeners.flatMap((listener) => [...listener.connections]),
      services,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
