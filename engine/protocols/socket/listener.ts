import { EventEmitter, once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import type { Access } from "../../access";
import { BrokerError, hasCode, messageOf } from "../../common/errors";
import type { Broker } from "../../types";
import { certificateNameOf } from "../transport/certificate-name";
import { Entrance } from "../transport/entrance";
import type { Transport } from "../transport/types";
import { acceptRush } from "./accept-rush";
import { clientMemory } from "./client-memory";
import { Connection, type ConnectionOptions } from "./connection";
import { nodeSeats } from "./seats";
import type { OpenConnection, Stream } from "./types";

const KEEP_ALIVE_DELAY_MS = 60_000;
const ACCEPT_BACKLOG = 4096;
const RATE_WINDOW_MS = 2000;

export interface ListenerOptions extends ConnectionOptions {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
  readonly transport?: Transport | undefined;
  readonly access: Pick<Access, "watch" | "rates">;
}

export interface Listener {
  readonly port: number;
  readonly connections: ReadonlySet<OpenConnection>;
  /** Serves a connection that came in elsewhere. */
  adopt(stream: Stream): void;
  /** For a protocol that says goodbye before `close`. */
  stopAccepting(): void;
  /** Stops accepting, answers what is in flight, and resolves when every connection has closed. */
  close(): Promise<void>;
}

/** What a node gives each protocol that it serves. */
export interface PortOptions extends Pick<ListenerOptions, "host" | "port" | "transport" | "logger"> {
  readonly broker: Broker;
}

/** Listens under the broker's users and backpressure. */
export function serveProtocol(
  { broker: { access, backpressure }, host, port, transport, logger }: PortOptions,
  protocol: Pick<ListenerOptions, "protocol" | "maxUnsentBytes" | "openSession">,
): Promise<Listener> {
  return startListener({ ...protocol, host, port, transport, logger, access, backpressure });
}

export async function startListener(options: ListenerOptions): Promise<Listener> {
  const connections = new Set<Connection>();
  const events = new EventEmitter<{ idle: [] }>();
  const onClosed = (connection: Connection): void => {
    connections.delete(connection);
    if (connections.size === 0) events.emit("idle");
  };
  const serve = (stream: Stream): void => void connections.add(new Connection(stream, options, onClosed));
  const entrance = new Entrance({
    protocol: options.protocol,
    transport: options.transport,
    logger: options.logger,
    seats: nodeSeats,
    serve: (socket) =>
      serve(
        Object.assign(socket, { certificateName: certificateNameOf(socket, options.protocol.toLowerCase()) }),
      ),
  });
  const server = createServer(
    { pauseOnConnect: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_DELAY_MS },
    entrance.take,
  ).on("connection", () => acceptRush.onAccepted());
  const stopAccepting = (): void => {
    server.close();
    entrance.close();
  };

  const port = await listen(server, options);

  const unwatch = options.access.watch(() => {
    for (const connection of connections) connection.onAccessChanged();
  });

  let sampledAt = performance.now();
  const sampler = setInterval(() => {
    const now = performance.now();
    for (const { traffic } of connections) traffic.sample(now - sampledAt);
    sampledAt = now;
    clientMemory.dropStalled();
  }, RATE_WINDOW_MS).unref();

  return {
    port,
    connections,
    adopt: (stream) => (server.listening ? serve(stream) : void stream.destroy()),
    stopAccepting,
    async close() {
      clearInterval(sampler);
      unwatch();
      stopAccepting();
      for (const connection of connections) connection.stop();
      if (connections.size > 0) await once(events, "idle");
    },
  };
}

/** Resolves with the port that was bound. */
export async function listen(
  server: Server,
  { protocol, host, port, logger }: Pick<ListenerOptions, "protocol" | "host" | "port" | "logger">,
): Promise<number> {
  try {
    await once(server.listen({ host, port, backlog: ACCEPT_BACKLOG }), "listening");
  } catch (cause) {
    const reason = hasCode(cause, "EADDRINUSE") ? "the port is already in use" : messageOf(cause);
    throw new BrokerError("CANNOT_START", `Cannot listen for ${protocol} on ${host}:${port}: ${reason}`, {
      cause,
    });
  }
  server.on("error", (error) => logger.error({ protocol, err: error }, "Cannot accept a connection"));
  return (server.address() as AddressInfo).port;
}
