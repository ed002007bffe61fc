import type { TrafficObserver } from "../../topics/types";
import { type Listener, type PortOptions, serveProtocol } from "../socket/listener";
import { identityOf } from "./access/owner";
import { MqttConnection, TICK_MS } from "./connection/connection";
import { MAX_UNSENT_BYTES } from "./connection/live-sender";
import type { ClientStatus, MqttClient, MqttNode } from "./connection/types";
import { publishWill } from "./publishing/context";
import { Live } from "./publishing/live";
import { Router } from "./publishing/router";
import { type DropCounts, noDrops } from "./publishing/types";
import { ttlMsOf } from "./records/stored-message";
import { RelayService } from "./relay/relay-service";
import { RetainedStore } from "./retained/retained-store";
import { SessionService } from "./sessions/session-service";
import { SubscriptionTable } from "./subscriptions/subscription-table";
import { REASON } from "./wire/constants";
import { MqttError } from "./wire/errors";
import { MAX_PACKET_BYTES } from "./wire/limits";

const ROUTE_LIFE_MS = 60_000;

/** For `forEach`, since an iterator would leave garbage for every idle connection. */
const tick = (connection: MqttConnection): void => connection.onTick();

export interface MqttListenerOptions extends PortOptions {
  readonly maxKeepAliveSeconds?: number | undefined;
  readonly traffic: Pick<TrafficObserver, "onDelivered">;
}

export interface MqttListener {
  readonly port: number;
  /** Every socket, also before its CONNECT. */
  readonly sockets: Listener;
  readonly sessions: SessionService<MqttClient>;
  readonly subscriptions: SubscriptionTable<MqttClient>;
  readonly retained: RetainedStore;
  readonly relay: RelayService;
  readonly drops: Readonly<DropCounts>;
  /** The clients that were accepted and are still here. */
  connections(): ClientStatus[];
  /** Answers what is in flight, tells MQTT 5 clients why it ends, and resolves when their sessions are stored. */
  close(): Promise<void>;
}

/** Serves MQTT 3.1, 3.1.1 and 5. */
export async function startMqttListener(options: MqttListenerOptions): Promise<MqttListener> {
  const { broker, logger, traffic } = options;
  const drops = noDrops();
  const subscriptions = new SubscriptionTable<MqttClient>(broker, logger);
  const retained = new RetainedStore(broker, logger);
  const relay = new RelayService(broker, subscriptions, logger);
  const router = new Router(broker.topics, subscriptions);
  const publishing = {
    router,
    retained,
    relay,
    live: new Live(broker, subscriptions, router, drops, traffic),
  };
  const sessions = new SessionService<MqttClient>(broker, subscriptions, logger, {
    async publishWill(will) {
      await broker.access.whenKnown();
      identityOf(broker.access, will.owner, will.clientId).require("write", "topic", will.topic);
      await publishWill(publishing, will);
    },
    ttlMsOf,
  });
  const node: MqttNode = {
    ...publishing,
    broker,
    logger,
    sessions,
    subscriptions,
    drops,
    laggards: new Set(),
    maxKeepAliveSeconds: options.maxKeepAliveSeconds,
  };
  const closeServices = async (): Promise<void> => {
    for (const service of [sessions, relay, retained, subscriptions]) await service.close();
  };

  const connections = new Set<MqttConnection>();
  let onEmpty: (() => void) | undefined;
  const onClosed = (connection: MqttConnection): void => {
    connections.delete(connection);
    if (connections.size === 0) onEmpty?.();
  };
  const sockets = await serveProtocol(options, {
    protocol: "MQTT",
    // A subscriber that is behind must still be heard, so only replies that pile up beyond that pause it.
    maxUnsentBytes: MAX_UNSENT_BYTES + MAX_PACKET_BYTES,
    openSession(socket) {
      const connection = new MqttConnection(node, socket, onClosed);
      connections.add(connection);
      return connection;
    },
  }).catch(async (error: unknown) => {
    await closeServices();
    throw error;
  });

  const timers = [
    setInterval(() => connections.forEach(tick), TICK_MS).unref(),
    setInterval(() => router.age(), ROUTE_LIFE_MS).unref(),
  ];

  return {
    port: sockets.port,
    sockets,
    sessions,
    subscriptions,
    retained,
    relay,
    get drops() {
      return { ...drops, slow: drops.slow + relay.droppedLive };
    },
    connections: () => [...connections].flatMap(({ client }) => (client && !client.isEnding ? client : [])),
    async close() {
      timers.forEach(clearInterval);
      const emptied = new Promise<void>((resolve) => {
        onEmpty = resolve;
        if (connections.size === 0) resolve();
      });
      const farewell = new MqttError(REASON.serverShuttingDown, "The node is shutting down");
      for (const connection of connections) connection.end(farewell);
      await Promise.all([sockets.close(), emptied]);
      await closeServices();
    },
  };
}
