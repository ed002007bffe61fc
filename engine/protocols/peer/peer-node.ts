import type { Socket } from "node:net";
import type { Nodes, Presence } from "../../cluster/group-state";
import type { Link, LinkHandler, PeerCalls, PeerLinks, Peers } from "../../cluster/peers";
import type { FollowerMessage, LeaderMessage } from "../../cluster/replication/messages";
import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { answerCalls, Caller, unreachable } from "./calls";
import { type Credentials, greet, type Handshake, type Purpose, type Send, welcome } from "./handshake";
import { type LinkMessage, readMessage, writeMessage } from "./link-codec";
import type { Receiver, Wire, WireOptions } from "./wire";
import type { Wires } from "./wires";

const CALL_TIMEOUT_MS = 30_000;

const linkOver = (wire: Wire): Link<LinkMessage> => ({
  send: (message) => wire.send(writeMessage, message),
  close: () => wire.close(),
});

const frameHandlerOf =
  <Incoming>(handler: LinkHandler<Incoming>): Receiver["onFrame"] =>
  (kind, bytes, at, end) =>
    handler.onMessage(readMessage(kind, bytes, at, end) as Incoming);

/** Turns connections into links and calls, in both directions. */
export class PeerNode implements PeerCalls, PeerLinks {
  private self: (Credentials & { readonly nodes: Nodes }) | undefined;
  private openLink: Parameters<PeerLinks["accept"]>[0] | undefined;
  private readonly methods = new Map<string, (request: never) => unknown>();
  private readonly callers = new Map<number, { caller: Caller; wire: Wire; incarnation: number }>();

  constructor(
    private readonly wires: Wires,
    private readonly secret: string,
    private readonly logger: Logger,
  ) {}

  begin({ clusterId, nodeId, incarnation, nodes }: Parameters<Peers["begin"]>[0]): void {
    this.self = { clusterId, nodeId, incarnation, nodes, secret: this.secret };
  }

  /** Nothing is dialled or admitted from now on. */
  end(): void {
    this.self = undefined;
  }

  serve<Request>(method: string, handler: (request: Request) => unknown): void {
    this.methods.set(method, handler);
  }

  accept(open: Parameters<PeerLinks["accept"]>[0]): void {
    this.openLink = open;
  }

  async call<Result>(
    nodeId: number,
    method: string,
    request: unknown,
    timeoutMs = CALL_TIMEOUT_MS,
  ): Promise<Result> {
    if (nodeId === this.self?.nodeId) return this.run(nodeId, method, request) as Promise<Result>;
    return this.callerOf(nodeId).call(method, request, timeoutMs) as Promise<Result>;
  }

  connect(nodeId: number, handler: LinkHandler<LeaderMessage>): Link<FollowerMessage> {
    const presence = this.self?.nodes.get(nodeId)?.presence;
    const onClosed = (): void => handler.onClosed();
    if (presence) {
      const onOpen = (): Receiver => ({ onFrame: frameHandlerOf(handler) });
      return linkOver(this.dial(nodeId, presence, "link", onOpen, onClosed));
    }
    setImmediate(onClosed);
    return { send() {}, close() {} };
  }

  onConnection(socket: Socket): void {
    this.wires.take(socket, (send, wire) => this.admit(send, wire));
  }

  private *admit(send: Send, wire: Wire): Handshake<Receiver> {
    const { peer, purpose, self } = yield* welcome(send, (purpose) =>
      purpose === "calls" || this.openLink ? this.self : undefined,
    );
    if (purpose === "calls" || !this.openLink) {
      return answerCalls(wire, (method, request) => this.run(self.nodeId, method, request), this.logger);
    }
    const handler = this.openLink(peer, linkOver(wire));
    return { onFrame: frameHandlerOf(handler), onClosed: () => handler.onClosed() };
  }

  private async run(nodeId: number, method: string, request: unknown): Promise<unknown> {
    const handler = this.methods.get(method);
    if (!handler) throw unreachable(nodeId, `it does not serve ${method} yet`);
    return handler(request as never);
  }

  private callerOf(nodeId: number): Caller {
    if (!this.self) throw unreachable(nodeId, "this node is starting or stopping");
    const presence = this.self.nodes.get(nodeId)?.presence;
    if (!presence) throw unreachable(nodeId, "it is not running");
    const known = this.callers.get(nodeId);
    if (known?.incarnation === presence.incarnation && !known.wire.isClosed) return known.caller;
    // A process that was replaced may have vanished without closing anything.
    known?.wire.close();

    const caller = new Caller(nodeId);
    const onOpen = (wire: Wire): Receiver => {
      caller.onOpen(wire);
      return caller;
    };
    const onClosed = (cause: unknown): void => caller.failAll(messageOf(cause ?? "the connection closed"));
    const wire = this.dial(nodeId, presence, "calls", onOpen, onClosed);
    this.callers.set(nodeId, { caller, wire, incarnation: presence.incarnation });
    return caller;
  }

  private dial(
    nodeId: number,
    presence: Presence,
    purpose: Purpose,
    onOpen: (wire: Wire) => Receiver,
    onClosed: WireOptions["onClosed"],
  ): Wire {
    const self = this.self as Credentials;
    function* shakeHands(send: Send, wire: Wire): Handshake<Receiver> {
      yield* greet(send, self, nodeId, purpose);
      return onOpen(wire);
    }
    return this.wires.dial(presence, { shakeHands, onClosed });
  }
}
