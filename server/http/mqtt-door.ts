/** MQTT over WebSocket. This thread only takes the frames off: the packets in them are the engine's business. */
import type { IncomingMessage } from "node:http";
import { createRequire } from "node:module";
import { type Duplex, Writable } from "node:stream";
import type { WebSocket, WebSocketServer } from "ws";
import { MAX_PACKET_BYTES } from "../../engine/protocols/mqtt/wire/limits";
import { certificateNameOf, isCertified } from "../../engine/protocols/transport/certificate-name";
import type { ClientAuth } from "../../engine/protocols/transport/types";
import { type Binding, isLoopback } from "../config/listeners";
import { sendingTo, type TunnelEntrance, type TunnelExit } from "../threads/tunnels";
import { type AddressOf, clientAddresses } from "./client-address";
import type { Refusal } from "./guard";
import type { Door } from "./listener";

const PATH = /^\/mqtt\/?(\?|$)/;
const SUBPROTOCOLS = ["mqtt", "mqttv3.1"];
/** A message may hold the largest packet, and others beside it. */
const MAX_MESSAGE_BYTES = MAX_PACKET_BYTES + 1024 * 1024;
const MAX_UNSENT_FOR_PONG_BYTES = 256 * 1024;
const NORMAL_CLOSURE = 1000;
const UNSUPPORTED_DATA = 1003;

const CONFINED: Refusal = {
  status: 403,
  code: "FORBIDDEN",
  message:
    "MQTT is served on this machine only, since the node started with no user and --allow-anonymous does not name it",
};
const NO_CERTIFICATE: Refusal = {
  status: 403,
  code: "FORBIDDEN",
  message: "MQTT needs a client certificate",
};
const NO_SUBPROTOCOL: Refusal = {
  status: 400,
  code: "INVALID_ARGUMENT",
  message: 'Offer the WebSocket subprotocol "mqtt"',
};

const subprotocolOf = ({ headers }: IncomingMessage): string | undefined => {
  const offered = headers["sec-websocket-protocol"]?.split(",").map((name) => name.trim());
  return SUBPROTOCOLS.find((name) => offered?.includes(name));
};

/** The library is loaded with the first WebSocket, which most nodes never see. */
function newServer(): WebSocketServer {
  const ws: typeof import("ws") = createRequire(import.meta.url)("ws");
  return new ws.WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: MAX_MESSAGE_BYTES,
    handleProtocols: (_offered, request) => subprotocolOf(request) ?? false,
  });
}

export class MqttDoor implements Door, TunnelEntrance {
  private readonly sockets = new Map<number, WebSocket>();
  private server: WebSocketServer | undefined;
  private openedCount = 0;

  /** `binding` is that of the MQTT port, which this door reaches no further than. */
  constructor(
    private readonly engine: TunnelExit,
    private readonly binding: Pick<Binding, "host">,
    private readonly addressOf: AddressOf = clientAddresses([]),
    private readonly clientAuth: ClientAuth = "off",
  ) {}

  takes({ url = "" }: IncomingMessage): boolean {
    return PATH.test(url);
  }

  refusalOf(request: IncomingMessage): Refusal | undefined {
    if (isLoopback(this.binding.host) && !isLoopback(request.socket.localAddress ?? "")) return CONFINED;
    if (this.clientAuth === "required" && !isCertified(request.socket)) return NO_CERTIFICATE;
    return subprotocolOf(request) ? undefined : NO_SUBPROTOCOL;
  }

  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const { remotePort, localPort } = request.socket;
    const remoteAddress = this.addressOf(request);
    const certificateName = certificateNameOf(request.socket, "mqtt");
    this.server ??= newServer();
    this.server.handleUpgrade(request, socket, head, (client) => {
      const id = ++this.openedCount;
      this.sockets.set(id, client);
      this.engine.openTunnel(id, { remoteAddress, remotePort, localPort, certificateName });
      this.carry(id, client);
    });
  }

  async answerTunnel(id: number, bytes: Uint8Array | null): Promise<void> {
    const client = this.sockets.get(id);
    if (!bytes) client?.close(NORMAL_CLOSURE);
    else if (client) await new Promise((resolve) => client.send(bytes, resolve));
  }

  private carry(id: number, client: WebSocket): void {
    const inbound = new Writable(sendingTo((bytes) => this.engine.feedTunnel(id, bytes)));
    const end = (): void => void (this.sockets.delete(id) && inbound.end());
    inbound.on("drain", () => client.resume());
    client.on("message", (bytes: Buffer, isBinary) => {
      if (!isBinary) {
        client.close(UNSUPPORTED_DATA, "MQTT needs binary frames");
        end();
      } else if (bytes.length > 0 && inbound.writable && !inbound.write(bytes)) {
        client.pause();
      }
    });
    // The answers to a client that pings and never reads must not pile up.
    client.on("ping", (bytes) => client.bufferedAmount < MAX_UNSENT_FOR_PONG_BYTES && client.pong(bytes));
    client.on("error", end).on("close", end);
  }
}
