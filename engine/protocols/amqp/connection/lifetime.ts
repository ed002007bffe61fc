import { BrokerError, messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import type { Connection } from "../../socket/connection";
import { ProtocolError } from "../../socket/types";
import type { Fields } from "../wire/methods";
import type { Channels } from "./channels";
import { closeFields, toAmqpError } from "./closing";
import { HANDSHAKE_MS } from "./limits";
import type { Sender } from "./sender";

/** How long each step of a close waits: for what is under way, and then for the client's answer. */
const CLOSE_STEP_MS = 2000;
/** How long the frames that came before a socket's end may take to run. */
const LAST_FRAMES_MS = 30_000;

/** The three ways in which a connection ends: the client closes it, we close it, or its socket goes. */
export class Lifetime {
  /** From here on only the close's own methods are read. */
  isClosing = false;
  /** After a framing error nothing can be read, not even the answer to our close. */
  isDeaf = false;
  channels: Channels | undefined;
  /** Resolves when the connection has ended and holds nothing any more. */
  readonly released: Promise<void>;

  private deadline: { leftMs: number; onPassed(): void } | undefined;
  private failure: Fields<"connection.close"> | undefined;
  private clientHasClosed = false;
  private hasEnded = false;
  private onReleased = (): void => {};

  constructor(
    private readonly connection: Connection,
    private readonly sender: Sender,
    private readonly logger: Logger,
    private readonly label: string,
  ) {
    this.released = new Promise((resolve) => {
      this.onReleased = resolve;
    });
    this.within(HANDSHAKE_MS, () =>
      connection.fail(new ProtocolError(`The handshake took more than ${HANDSHAKE_MS / 1000} s`)),
    );
  }

  onOpened(channels: Channels): void {
    this.channels = channels;
    this.deadline = undefined;
  }

  tick(elapsedMs: number): void {
    const { deadline } = this;
    if (!deadline) return;
    deadline.leftMs -= elapsedMs;
    if (deadline.leftMs > 0) return;
    this.deadline = undefined;
    deadline.onPassed();
  }

  /** The answer says that all the client published has been stored, and its exclusive queues are gone. */
  async onClientClose(): Promise<void> {
    if (this.clientHasClosed) return;
    this.clientHasClosed = true;
    this.beginClosing();
    await this.channels?.whenIdle();
    if (!this.failure) await this.endChannels();
    if (this.failure) this.sendClose(this.failure);
    this.sender.method(0, "connection.close-ok", {});
    this.sender.isMuted = true;
    this.connection.end();
  }

  /** Publishes that are under way get their confirms first. */
  fail(error: unknown, methodId: number): void {
    if (this.failure) return;
    const refusal = toAmqpError(error);
    const failure = closeFields(refusal, methodId);
    this.failure = failure;
    this.log(error, refusal.reply === "CONNECTION_FORCED");
    this.beginClosing();
    if (!this.hasEnded) this.within(CLOSE_STEP_MS, () => this.sendClose(failure));
    void this.endChannels().then(() => this.sendClose(failure));
  }

  /** Frames that the client sent before it went still run, unless they are blocked. */
  async onEnded(): Promise<void> {
    if (this.hasEnded) return;
    const { channels } = this;
    this.hasEnded = this.sender.isMuted = true;
    this.beginClosing();
    this.within(LAST_FRAMES_MS, () => void channels?.abandon());
    if (channels?.intake.blockedBy === undefined) await channels?.whenIdle();
    await channels?.abandon();
    this.onReleased();
  }

  private beginClosing(): void {
    this.isClosing = true;
    this.sender.delivers = false;
  }

  private async endChannels(): Promise<void> {
    await Promise.all([this.channels?.abandon(), this.channels?.whenPublished()]);
  }

  private sendClose(failure: Fields<"connection.close">): void {
    if (this.sender.isMuted) return;
    this.sender.isMuted = true;
    this.sender.method(0, "connection.close", failure);
    if (this.isDeaf) this.connection.end();
    else this.within(CLOSE_STEP_MS, () => this.connection.end());
  }

  private within(leftMs: number, onPassed: () => void): void {
    this.deadline = { leftMs, onPassed };
  }

  private log(error: unknown, isForced: boolean): void {
    const fields = { protocol: "AMQP", client: this.label, reason: messageOf(error) };
    if (isForced) this.logger.debug(fields, "Closing a connection");
    else if (error instanceof ProtocolError || error instanceof BrokerError)
      this.logger.warn(fields, "Closing a connection");
    else this.logger.error({ ...fields, err: error }, "Closing a connection after an internal error");
  }
}
