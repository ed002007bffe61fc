import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { FrameReader } from "../socket/frame-reader";
import { ProtocolError } from "../socket/types";
import { tlsFailure } from "../transport/tls-server";
import { BODY_AT, frameSize, KIND, KIND_AT, MAX_FRAME_BYTES, MAX_HANDSHAKE_FRAME_BYTES } from "./frames";
import type { Handshake, Send } from "./handshake";
import { Outbox } from "./outbox";

/** Counted in ticks, not on a clock, so that a pause of this process is not taken for the other's silence. */
const MAX_SILENT_TICKS = 6;
/** How long the other end has to take the last frames and hang up. */
const LINGER_MS = 500;

export class BrokenSocket extends Error {}

/** An error of TLS comes from no system call. Unlike a node that went away, it needs an operator. */
function causeOf(error: NodeJS.ErrnoException, socket: Socket): Error {
  const isOfTls = socket instanceof TLSSocket && !error.syscall && !/^E[A-Z]+$/.test(error.code ?? "");
  return isOfTls ? tlsFailure(error) : new BrokenSocket(error.message || error.code);
}

export interface Receiver {
  /** The bytes are valid only during the call. An error that it throws closes the wire. */
  onFrame(kind: number, bytes: Buffer, bodyAt: number, end: number): void;
  /** Called once, and never from within `close`. */
  onClosed?(): void;
}

export interface WireOptions {
  openSocket(onRead: (bytes: Buffer, length: number) => void): Socket;
  /** Its result takes the frames that follow. */
  shakeHands(send: Send, wire: Wire): Handshake<Receiver>;
  /** Also called if the handshake never ends. `cause` is absent when either end chose to close. */
  onClosed(cause: unknown): void;
}

/** A connection between two nodes. It is never paused: what is sent waits in memory, which its users bound. */
export class Wire {
  readonly socket: Socket;
  isClosed = false;

  private readonly outbox = new Outbox();
  private readonly handshake: Handshake<Receiver>;
  private readonly reader = new FrameReader({
    frameSize: (bytes, at, end) =>
      this.isClosed
        ? 0
        : frameSize(bytes, at, end, this.receiver ? MAX_FRAME_BYTES : MAX_HANDSHAKE_FRAME_BYTES),
    onFrame: (bytes, start, end) => this.onFrame(bytes, start, end),
  });
  private receiver: Receiver | undefined;
  private isFlushDue = false;
  private isWriting = false;
  private isIdle = true;
  private silentTicks = 0;

  constructor(private readonly options: WireOptions) {
    this.socket = options.openSocket((bytes, length) => this.read(bytes, length));
    this.socket.on("error", (error) => this.close(causeOf(error, this.socket)));
    this.socket.on("end", () => this.close());
    this.handshake = options.shakeHands((kind, body) => {
      // Ahead of the outbox, which holds its frames until the other end is known.
      const frame = new Outbox();
      frame.add(kind, body);
      frame.writeTo(this.socket);
    }, this);
    this.handshake.next();
  }

  private get isOpen(): boolean {
    return this.receiver !== undefined && !this.isClosed;
  }

  /** Has `write` add to what goes out at the end of this turn. An error that it throws closes the wire. */
  send<Message>(write: (outbox: Outbox, message: Message) => void, message: Message): void {
    if (this.isClosed) return;
    try {
      write(this.outbox, message);
    } catch (error) {
      // It may have left half a frame.
      this.socket.destroy();
      this.close(error);
    }
    this.isIdle = false;
    if (!this.isFlushDue) setImmediate(this.flush);
    this.isFlushDue = true;
  }

  tick(): void {
    if (++this.silentTicks > MAX_SILENT_TICKS) {
      this.socket.destroy();
      this.close(new ProtocolError("It fell silent"));
    }
    if (this.isIdle && this.isOpen) this.send((outbox) => outbox.add(KIND.heartbeat), undefined);
    this.isIdle = true;
  }

  close(cause?: unknown): void {
    if (this.isClosed) return;
    const { socket, outbox } = this;
    this.isClosed = true;
    if (socket.connecting || !socket.writable) socket.destroy();
    else {
      if (this.receiver && !outbox.isEmpty) outbox.writeTo(socket);
      const timer = setTimeout(() => socket.destroy(), LINGER_MS);
      socket.end().once("close", () => clearTimeout(timer));
    }
    setImmediate(() => {
      this.options.onClosed(cause);
      this.receiver?.onClosed?.();
    });
  }

  private read(bytes: Buffer, length: number): void {
    if (this.isClosed) return;
    // A handshake has to end in time, however its bytes trickle in.
    if (this.receiver) this.silentTicks = 0;
    try {
      this.reader.push(bytes, length);
    } catch (error) {
      this.close(error);
    }
  }

  private onFrame(bytes: Buffer, start: number, end: number): true {
    const kind = bytes[start + KIND_AT] as number;
    if (!this.receiver) {
      const step = this.handshake.next([kind, Buffer.from(bytes.subarray(start + BODY_AT, end))]);
      if (step.done) {
        this.receiver = step.value;
        this.silentTicks = 0;
        this.flush();
      }
    } else if (kind !== KIND.heartbeat) this.receiver.onFrame(kind, bytes, start + BODY_AT, end);
    return true;
  }

  /** One write at a time: behind a slow reader frames then fill chunks, and do not each hold one. */
  private readonly flush = (): void => {
    this.isFlushDue = false;
    if (!this.isOpen || this.isWriting || this.outbox.isEmpty) return;
    this.isWriting = true;
    this.outbox.writeTo(this.socket, this.onWritten);
  };

  private readonly onWritten = (): void => {
    this.isWriting = false;
    if (!this.isFlushDue) this.flush();
  };
}
