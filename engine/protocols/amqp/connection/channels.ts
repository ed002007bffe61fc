import type { Outlet } from "../../../queues/types";
import type { Connection } from "../../socket/connection";
import type { GuardedHost } from "../access/guarded-host";
import { AmqpError } from "../wire/errors";
import { NO_METHOD } from "../wire/methods";
import { Channel } from "./channel";
import type { AmqpNode, Link, Login } from "./context";
import { Intake } from "./intake";
import type { Sender } from "./sender";

export interface ChannelsOptions {
  readonly node: AmqpNode;
  readonly connection: Connection;
  readonly login: Login;
  readonly label: string;
  readonly host: GuardedHost;
  readonly sender: Sender;
  readonly maxChannels: number;
  readonly fail: Link["fail"];
}

/** An open connection's channels, and what they share. */
export class Channels implements Link {
  readonly node: AmqpNode;
  readonly login: Login;
  readonly label: string;
  readonly host: GuardedHost;
  readonly sender: Sender;
  readonly fail: Link["fail"];
  readonly outlet: Outlet;
  readonly intake: Intake;

  private readonly maxChannels: number;
  private readonly byId = new Map<number, Channel>();
  private last: Channel | undefined;
  /** Those with parked frames. */
  private readonly behind = new Set<{ resume(): void }>();
  private readonly unflushed: { flush(): void }[] = [];
  private onAllIdle: (() => void) | undefined;
  private lastFailure = "";
  private abandoning: Promise<void> | undefined;

  constructor(options: ChannelsOptions) {
    const { node, login, sender } = options;
    this.node = node;
    this.login = login;
    this.label = options.label;
    this.host = options.host;
    this.sender = sender;
    this.fail = options.fail;
    this.maxChannels = options.maxChannels;
    this.outlet = node.broker.queues.outlet("amqp");
    this.intake = new Intake(node, options.connection, {
      isHeldBack: () => [...this.byId.values()].some((channel) => channel.isHeldBack),
      onBlockedChanged: () => this.onBlockedChanged(),
    });
  }

  get isIdle(): boolean {
    for (const channel of this.byId.values()) if (!channel.isIdle) return false;
    return true;
  }

  onFrame(type: number, id: number, bytes: Buffer, start: number, end: number): boolean {
    if (this.last?.id !== id) this.last = this.byId.get(id) ?? this.add(id);
    return this.last?.onFrame(type, bytes, start, end) ?? true;
  }

  flushAfterRead(publisher: { flush(): void }): void {
    this.unflushed.push(publisher);
  }

  resumeLater(channel: { resume(): void }): void {
    this.behind.add(channel);
  }

  onWriteFailed({ message }: Error): void {
    if (message === this.lastFailure) return;
    this.lastFailure = message;
    this.node.logger.warn({ client: this.label, reason: message }, "An AMQP publish could not be stored");
  }

  flush(): void {
    for (let publisher = this.unflushed.pop(); publisher; publisher = this.unflushed.pop()) publisher.flush();
  }

  resume(): void {
    if (this.behind.size > 0) for (const channel of this.behind) channel.resume();
    this.flush();
  }

  tick(elapsedMs: number): void {
    this.intake.tick(elapsedMs);
    for (const channel of this.byId.values()) channel.tick();
  }

  onAccessChanged(): void {
    for (const channel of this.byId.values()) channel.onAccessChanged();
  }

  /** Resolves when every frame that was taken has run, or the channels have been abandoned. */
  async whenIdle(): Promise<void> {
    if (this.isIdle || this.abandoning) return;
    await new Promise<void>((resolve) => {
      this.onAllIdle = resolve;
    });
  }

  /** Drops what is parked, requeues what is unacknowledged, and deletes the exclusive queues. Never rejects. */
  abandon(): Promise<void> {
    this.onAllIdle?.();
    this.abandoning ??= Promise.all([...this.byId.values()].map((channel) => channel.abandon())).then(() =>
      this.host.close(),
    );
    return this.abandoning;
  }

  async whenPublished(): Promise<void> {
    await Promise.all([...this.byId.values()].map((channel) => channel.whenPublished()));
  }

  private add(id: number): Channel | undefined {
    const { size } = this.byId;
    if (size >= this.maxChannels) {
      const text = `number of channels opened (${size}) has reached the negotiated channel_max (${this.maxChannels})`;
      this.fail(new AmqpError("NOT_ALLOWED", text), NO_METHOD);
      return undefined;
    }
    const channel = new Channel(this, id, () => this.onIdle(channel));
    this.byId.set(id, channel);
    return channel;
  }

  private onIdle(channel: Channel): void {
    this.behind.delete(channel);
    if (channel.isClosed) {
      this.byId.delete(channel.id);
      this.last = undefined;
    }
    if (this.onAllIdle && this.isIdle) this.onAllIdle();
  }

  private onBlockedChanged(): void {
    if (!this.login.capabilities.has("connection.blocked") || this.sender.isMuted) return;
    const reason = this.intake.blockedBy;
    if (reason === undefined) this.sender.method(0, "connection.unblocked", {});
    else this.sender.method(0, "connection.blocked", { reason });
  }
}
