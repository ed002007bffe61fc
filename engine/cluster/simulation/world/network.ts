/** Connections between nodes: ordered and reliable until they break, over routes that can be cut one way. */
import type { Link, LinkHandler, PeerIdentity, PeerLinks } from "../../peers";
import type { Append, FollowerMessage, LeaderMessage } from "../../replication/messages";
import type { Actor, Scheduler } from "./scheduler";

/** The place of etcd among the node ids. */
export const ETCD = 0;
const RESEND_MS = 200;
/** A connection that gets nothing through for this long is given up. */
const SILENCE_MS = 3_000;

type Message = FollowerMessage | LeaderMessage;

interface Endpoint extends PeerIdentity {
  readonly actor: Actor;
  accept?: Parameters<PeerLinks["accept"]>[0];
}

/** One end of a connection, with what it has sent that has not arrived yet. */
class Socket implements Link<Message> {
  other: Socket | undefined;
  handler: LinkHandler<Message> | undefined;
  private readonly inFlight: Message[] = [];
  private isSending = false;
  private isOpen = true;

  constructor(
    private readonly network: Network,
    readonly owner: Endpoint,
  ) {}

  send(message: Message): void {
    if (!this.isOpen) return;
    this.inFlight.push(copyOf(message));
    if (!this.isSending) this.sendSoon(this.network.latency(), 0);
  }

  close(): void {
    this.closeAfter(0);
    this.other?.closeAfter(this.network.latency());
  }

  /** Until then it goes on sending and receiving. */
  closeAfter(delayMs: number): void {
    const { network, owner } = this;
    network.sockets.delete(this);
    owner.actor.after(delayMs, () => {
      if (!this.isOpen) return;
      this.isOpen = false;
      network.scheduler.trace(() => `n${owner.nodeId} lost a link to n${this.other?.owner.nodeId}`);
      this.handler?.onClosed();
    });
  }

  private sendSoon(delayMs: number, blockedMs: number): void {
    const { network, owner, other, inFlight } = this;
    const { outside, random } = network.scheduler;
    if (!other) return;
    this.isSending = true;
    outside.after(delayMs, () => {
      if (network.isCut(owner.nodeId, other.owner.nodeId)) {
        if (blockedMs < SILENCE_MS) this.sendSoon(RESEND_MS, blockedMs + RESEND_MS);
        else this.close();
        return;
      }
      const messages = inFlight.splice(0, random.chance(0.8) ? inFlight.length : 1 + random.below(3));
      other.owner.actor.after(0, () => other.receive(messages));
      this.isSending = false;
      if (inFlight.length > 0) this.sendSoon(network.latency(), 0);
    });
  }

  private receive(messages: readonly Message[]): void {
    if (!this.isOpen) return;
    const { network, owner } = this;
    const sender = (this.other as Socket).owner;
    this.handler ??= owner.accept?.({ nodeId: sender.nodeId, incarnation: sender.incarnation }, this);
    for (const message of messages) {
      network.scheduler.trace(() => `n${owner.nodeId} <- n${sender.nodeId} ${describe(message)}`);
      this.handler?.onMessage(message);
      // The bytes are valid only during the call.
      if (message.type === "append") message.batch.fill(0xff);
      if (message.type === "shared") message.appends[0]?.batch.fill(0xff);
    }
  }
}

function copyOf(message: Message): Message {
  if (message.type === "append") return { ...message, batch: Buffer.from(message.batch) };
  if (message.type !== "shared") return message;
  const batch = Buffer.from((message.appends[0] as Append).batch);
  return { ...message, appends: message.appends.map((append) => ({ ...append, batch })) };
}

const withoutBatch = (message: Message): object =>
  message.type === "shared"
    ? { ...message, appends: message.appends.map(withoutBatch) }
    : { ...message, batch: undefined, appendedAt: undefined };

const describe = (message: Message): string => JSON.stringify(withoutBatch(message)).replaceAll('"', "");

export class Network {
  readonly sockets = new Set<Socket>();
  private readonly listeners = new Map<number, Endpoint>();
  private readonly cuts = new Set<(from: number, to: number) => boolean>();

  constructor(
    readonly scheduler: Scheduler,
    private readonly usualLatencyMs: number,
  ) {}

  latency(): number {
    return this.scheduler.latency(this.usualLatencyMs);
  }

  isCut(from: number, to: number): boolean {
    for (const blocks of this.cuts) if (blocks(from, to)) return true;
    return false;
  }

  /** Returns what mends it. */
  cut(blocks: (from: number, to: number) => boolean): () => void {
    this.cuts.add(blocks);
    return () => void this.cuts.delete(blocks);
  }

  linksFor(self: Endpoint): PeerLinks {
    return {
      accept: (accept) => {
        self.accept = accept;
        this.listeners.set(self.nodeId, self);
      },
      connect: (nodeId, handler) => {
        const socket = new Socket(this, self);
        socket.handler = handler as LinkHandler<Message>;
        const listener = this.listeners.get(nodeId);
        if (listener) {
          socket.other = new Socket(this, listener);
          socket.other.other = socket;
          this.sockets.add(socket).add(socket.other);
        } else socket.closeAfter(this.latency());
        return socket;
      },
    };
  }

  /** After a power cut nothing tells the other ends. */
  onProcessEnded(nodeId: number, isPowerCut: boolean): void {
    this.listeners.delete(nodeId);
    for (const socket of this.sockets) {
      if (socket.owner.nodeId !== nodeId) continue;
      this.sockets.delete(socket);
      socket.other?.closeAfter(isPowerCut ? SILENCE_MS : this.latency());
    }
  }
}
