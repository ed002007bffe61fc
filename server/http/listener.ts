/** The HTTP port: guards each request, holds it while the node starts, and drains when the node stops. */
import { EventEmitter, once, setMaxListeners } from "node:events";
import { createServer, IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { waitAtMost } from "../../engine/common/patience";
import { Entrance, type EntranceOptions } from "../../engine/protocols/transport/entrance";
import { listenFailure } from "../address";
import type { Binding } from "../config/listeners";
import { ConnectionLimit } from "./connection-limit";
import { DATA_POLICY, POLICY_HEADER } from "./content-policy";
import type { Guard, Refusal } from "./guard";
import {
  DRAINING,
  FULL,
  METHODS,
  NOT_HTTPS,
  rawAnswer,
  refuse,
  refuseUnreadable,
  refuseUpgrade,
  STARTING,
  UNKNOWN_METHOD,
} from "./refusals";

export interface Application {
  handle(request: IncomingMessage, response: ServerResponse): Promise<void>;
  upgrade?(request: IncomingMessage, socket: Duplex, head: Buffer): void;
}

/** Serves another protocol over WebSocket. */
export interface Door {
  takes(request: IncomingMessage): boolean;
  refusalOf(request: IncomingMessage): Refusal | undefined;
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
}

const DRAIN_LIMIT_MS = 10_000;
/** Longer than proxies and clients keep an idle connection, so that they close it first. */
const KEEP_ALIVE_MS = 65_000;
const PROBE = /^\/api\/v1\/(health|ready)(\?|$)/;

type Entry = Pick<EntranceOptions, "transport" | "logger">;

/** The server keeps its port, and with it its timeouts, but sees a connection only once that has passed. */
function putEntranceBefore(server: Server, entry: Entry): void {
  const [parseHttp] = server.listeners("connection") as [(socket: Socket) => void];
  const entrance = new Entrance({
    ...entry,
    protocol: "HTTP",
    plaintextAnswer: rawAnswer(NOT_HTTPS),
    serve(socket) {
      parseHttp.call(server, socket);
      socket.resume();
    },
  });
  server.off("connection", parseHttp).on("connection", entrance.take);
}

/**
 * Node gives every request that offers an upgrade to the `upgrade` listener. With this class it gives only those
 * that are wanted, and the others (Java's client offers HTTP/2) are served as usual.
 */
function requestClass(isWanted: (request: IncomingMessage) => boolean): typeof IncomingMessage {
  return class extends IncomingMessage {
    declare private offersUpgrade: boolean;

    get upgrade(): boolean {
      return this.offersUpgrade && (this.method === "CONNECT" || isWanted(this));
    }

    set upgrade(offers: boolean) {
      this.offersUpgrade = offers;
    }
  };
}

/** For an origin that passed the guard. Returns whether the request was a preflight, now answered. */
function answerCors({ headers, method }: IncomingMessage, response: ServerResponse): boolean {
  if (headers.origin === undefined) return false;
  response.setHeader("access-control-allow-origin", headers.origin).setHeader("vary", "origin");
  if (method !== "OPTIONS") return false;
  response.writeHead(204, {
    "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
    "access-control-allow-headers": "authorization, content-type, trpc-accept, last-event-id",
    "access-control-max-age": "600",
  });
  response.end();
  return true;
}

export class HttpListener {
  private readonly server: Server = createServer(
    {
      keepAliveTimeout: KEEP_ALIVE_MS,
      IncomingMessage: requestClass((request) => this.wantsUpgrade(request)),
    },
    (request, response) => this.onRequest(request, response),
  )
    .on("upgrade", (request, socket, head) => this.onUpgrade(request, socket, head))
    .on("clientError", refuseUnreadable);
  private readonly events = new EventEmitter<{ serving: []; idle: [] }>().setMaxListeners(0);
  private readonly drainController = new AbortController();
  private readonly connections = new ConnectionLimit((socket) => socket.write(rawAnswer(FULL)));
  private application: Application | undefined;
  private openRequests = 0;

  private constructor(
    private readonly guard: Guard,
    private readonly door: Door,
  ) {
    // Every live stream listens.
    setMaxListeners(0, this.draining);
  }

  static async open(binding: Binding, guard: Guard, door: Door, entry?: Entry): Promise<HttpListener> {
    const listener = new HttpListener(guard, door);
    if (entry) putEntranceBefore(listener.server, entry);
    listener.server.on("connection", (socket) => listener.connections.add(socket));
    await once(listener.server.listen(binding.port, binding.host), "listening").catch((error: unknown) => {
      throw listenFailure("http", binding, error);
    });
    return listener;
  }

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  get draining(): AbortSignal {
    return this.drainController.signal;
  }

  serve(application: Application): void {
    this.application = application;
    this.events.emit("serving");
  }

  /** Waits for the open requests. The port stays open, so that a load balancer sees `/ready` fail. */
  async drain(): Promise<void> {
    this.drainController.abort();
    if (this.openRequests > 0) await waitAtMost(DRAIN_LIMIT_MS, once(this.events, "idle"));
  }

  /** Frees the port. */
  close(): void {
    this.drainController.abort();
    this.server.close().closeAllConnections();
  }

  private async onRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeader("x-content-type-options", "nosniff");
    response.setHeader(POLICY_HEADER, DATA_POLICY);
    response.setHeader("referrer-policy", "same-origin");
    if (!METHODS.includes(request.method ?? ""))
      return refuse(response.setHeader("allow", METHODS.join(", ")), UNKNOWN_METHOD);
    // A starting engine cannot say yet whether there are logins.
    if (!this.application && !PROBE.test(request.url ?? "")) await once(this.events, "serving");
    const refusal = this.unavailability(request.url ?? "") ?? (await this.guard(request, "http"));
    if (request.socket.destroyed) return;
    if (refusal) refuse(response, refusal);
    else if (!answerCors(request, response)) this.dispatch(request, response);
  }

  private wantsUpgrade(request: IncomingMessage): boolean {
    const isWebSocket = request.headers.upgrade?.toLowerCase() === "websocket";
    return isWebSocket && (this.door.takes(request) || this.application?.upgrade !== undefined);
  }

  private async onUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on("error", () => socket.destroy());
    const door = this.door.takes(request) ? this.door : undefined;
    const unavailability = this.application ? this.unavailability(request.url ?? "") : STARTING;
    const refusal =
      unavailability ?? (await this.guard(request, door ? "mqtt" : "http")) ?? door?.refusalOf(request);
    if (refusal) return refuseUpgrade(socket, refusal);
    this.connections.use(request.socket);
    (door ?? this.application)?.upgrade?.(request, socket, head);
  }

  private unavailability(url: string): Refusal | undefined {
    if (!this.application) return PROBE.test(url) ? STARTING : undefined;
    return this.draining.aborted && !PROBE.test(url) ? DRAINING : undefined;
  }

  private dispatch(request: IncomingMessage, response: ServerResponse): void {
    this.openRequests++;
    // Anyone may start a login, and then stall.
    if (!request.url?.startsWith("/api/session"))
      response.once("close", this.connections.use(request.socket));
    response.once("close", () => --this.openRequests === 0 && this.events.emit("idle"));
    // A handler that refuses a body stops reading it. The rest would block the connection's next request.
    response.once("finish", () => request.complete || request.removeAllListeners("readable").resume());
    this.application?.handle(request, response).catch((error: Error) => response.destroy(error));
  }
}
