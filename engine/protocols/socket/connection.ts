import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import type { UserRate, UserRates } from "../../access/rates";
import type { Identity } from "../../access/types";
import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { Repeats } from "../../common/repeats";
import type { Backpressure } from "../../types";
import { acceptRush } from "./accept-rush";
import { clientMemory, type Holder } from "./client-memory";
import { FrameReader } from "./frame-reader";
import { Output } from "./output";
import { type Member, nodeSeats } from "./seats";
import { withSharedReads } from "./shared-reads";
import { ConnectionTraffic } from "./traffic";
import { type Client, type OpenConnection, ProtocolError, type Session, type Stream } from "./types";

const MAX_IN_FLIGHT_BYTES = 8 * 1024 * 1024;
const MAX_UNREAD_OUTPUT_BYTES = 1024 * 1024;
/** libuv reads a full socket up to 32 times in a turn. After a read of this size that took this long, others go first. */
const LARGE_READ_BYTES = 256 * 1024;
const SLOW_READ_MS = 2;
const LARGE_WRITE_BYTES = 64 * 1024;
/** Closing with input unread resets the connection, which can lose the last answers: let the peer close or fall silent. */
const LINGER_MS = 250;
/** How long an ending connection may take, since its peer may never read. */
const END_TIMEOUT_MS = 5000;
/** A peer that still sends may be working through its answers, towards the one that says why it ends. */
const MAX_REPRIEVE_MS = 30_000;

export interface ConnectionOptions {
  readonly protocol: string;
  readonly logger: Logger;
  readonly backpressure: Backpressure;
  readonly access: { readonly rates: Pick<UserRates, "of"> };
  /** With this much unsent, no more frames are taken. 1 MiB unless given. */
  readonly maxUnsentBytes?: number;
  openSession(connection: Connection): Session;
}

let awake: Connection[] = [];
let openedCount = 0;
const repeats = new Repeats();

function runTurn(): void {
  const connections = awake;
  awake = [];
  for (const connection of connections) connection.onTurn();
}

/** One client's socket: frames in, one write out in each turn of the event loop, and backpressure. */
export class Connection implements OpenConnection, Holder, Member {
  readonly output = new Output();
  readonly serial = ++openedCount;
  readonly openedAt = Date.now();
  readonly localPort: number;
  readonly client: Client;
  readonly traffic = new ConnectionTraffic();
  /** The user that a verified client certificate names, if certificates are logins. */
  readonly certificateName: string | undefined;
  identity: Identity | undefined;
  /** Why `signIn` last refused. */
  refusal = "";
  /** Present if its user has one. Charge it for each publish, and `reserve` does the rest. */
  rate: UserRate | undefined;
  /** What its session holds of messages that the peer has yet to finish, and of frames that wait for the node. */
  unfinishedBytes = 0;
  parkedBytes = 0;

  private readonly socket: Duplex;
  private readonly session: Session;
  private readonly reader: FrameReader;
  private inFlightBytes = 0;
  private isHolding = false;
  private givesWay = false;
  private requestsWhenCounted = 0;
  private isAwake = false;
  private awaitsBroker = false;
  private peerEnded = false;
  private ending = false;
  private linger: NodeJS.Timeout | undefined;
  private reprieve: { readonly timer: NodeJS.Timeout | undefined; readonly until: number } | undefined;

  constructor(
    accepted: Stream,
    private readonly options: ConnectionOptions,
    onClosed: (connection: Connection) => void,
  ) {
    const address = { host: accepted.remoteAddress ?? "", port: accepted.remotePort ?? 0 };
    this.client = { address, id: "", softwareName: "", softwareVersion: "" };
    this.localPort = accepted.localPort ?? 0;
    this.certificateName = accepted.certificateName;
    const session = options.openSession(this);
    this.session = session;
    this.reader = new FrameReader(this);
    const socket: Duplex =
      accepted instanceof Socket
        ? withSharedReads(accepted, (chunk, length) => this.read(chunk, length))
        : accepted.on("data", (chunk: Buffer) => this.read(chunk, chunk.length));
    this.socket = socket;
    nodeSeats.arrive(this);
    socket.on("drain", () => {
      clientMemory.unpin(this);
      this.wake();
    });
    socket.on("error", (error) => options.logger.debug(this.logFields(error), "A connection broke"));
    socket.on("close", () => {
      this.end();
      nodeSeats.leave(this);
      clientMemory.forget(this);
      onClosed(this);
    });
    socket.on("end", () => {
      this.peerEnded = true;
      session.onEnding();
      this.wake();
    });
  }

  get protocol(): string {
    return this.options.protocol;
  }

  /** Written, and not yet taken by the kernel. */
  get unsentBytes(): number {
    return this.output.size + this.socket.writableLength;
  }

  /** The peer reads more slowly than it is written to. */
  get isBackedUp(): boolean {
    return this.socket.writableNeedDrain && this.socket.writableLength > 0;
  }

  /** A frame was refused, so nothing is read from the peer. */
  get isPaused(): boolean {
    return this.reader.stalled;
  }

  get awaitsPeer(): boolean {
    return this.isBackedUp || (!this.isPaused && this.reader.heldBytes + this.unfinishedBytes > 0);
  }

  /** No more frames come. That is not so yet when `onEnding` only tells that the peer has sent its last. */
  get isEnding(): boolean {
    return this.ending;
  }

  /** Later in this turn, offers a refused frame again and sends the output. Safe to call from anywhere. */
  wake(): void {
    if (this.isAwake) return;
    this.isAwake = true;
    if (awake.push(this) === 1) setImmediate(runTurn);
  }

  /** Asks to pass `bytes` on to storage. When refused, refuse the frame: the connection wakes by itself. */
  reserve(bytes: number): boolean {
    if (this.inFlightBytes >= MAX_IN_FLIGHT_BYTES) return false;
    if (this.rate && !this.rate.admits(this)) return false;
    if (this.options.backpressure.congested) {
      this.wakeWhenBrokerClears();
      return false;
    }
    this.inFlightBytes += bytes;
    return true;
  }

  release(bytes: number): void {
    this.inFlightBytes -= bytes;
    this.wake();
  }

  /** Takes no more frames, answers those in flight, and closes. */
  end(): void {
    if (this.ending) return;
    this.ending = true;
    this.session.onEnding();
    if (this.socket.destroyed) return;
    this.socket.resume();
    this.reprieve = { timer: this.destroyAfter(END_TIMEOUT_MS), until: performance.now() + MAX_REPRIEVE_MS };
    this.wake();
  }

  /** The same for a node that stops, which no peer may hold up. */
  stop(): void {
    this.end();
    this.reprieve = undefined;
  }

  /** Closes at once, to free what it holds. */
  drop(reason: string): void {
    const level = repeats.isNews(reason) ? "warn" : "debug";
    this.options.logger[level](this.logFields(reason), "Dropping a connection");
    this.socket.destroy();
  }

  /** For an anonymous identity too, and again for a new login. When false, `refusal` names the limit. */
  signIn(identity: Identity): boolean {
    // One that has closed meanwhile would never give its seat back.
    this.refusal = this.socket.destroyed
      ? "The connection has closed"
      : (nodeSeats.signIn(this, identity) ?? "");
    if (this.refusal) return false;
    this.identity = identity;
    this.rate = this.options.access.rates.of(identity);
    // It may have ended while its login was on the way here.
    if (!identity.isValid) setImmediate(() => this.onAccessChanged());
    return true;
  }

  onAccessChanged(): void {
    if (this.ending || !this.identity) return;
    if (this.rate) this.wake();
    this.rate = this.options.access.rates.of(this.identity);
    try {
      if (this.identity.isValid) this.session.onAccessChanged?.();
      else if (this.session.onRevoked) this.session.onRevoked();
      else this.end();
    } catch (error) {
      this.fail(error);
    }
  }

  dismiss(): void {
    if (this.session.onDismissed && !this.ending) this.session.onDismissed();
    else this.end();
  }

  fail(error: unknown): void {
    if (this.ending) return;
    const { logger } = this.options;
    if (error instanceof ProtocolError) logger.warn(this.logFields(error), "Closing a connection");
    else
      logger.error({ ...this.logFields(error), err: error }, "Closing a connection after an internal error");
    this.end();
  }

  onTurn(): void {
    this.session.onTurn?.();
    if (this.reader.stalled) this.read(undefined, 0);
    else if (this.givesWay) this.socket.resume();
    this.givesWay = false;
    if (this.peerEnded && !this.reader.stalled) this.end();
    this.isAwake = false;
    // Small writes that wait in the socket would each hold a buffer of their own.
    if (this.output.size > 0 && (this.ending || !this.isBackedUp)) this.flush();
    if (!this.isBackedUp) this.session.onDrained?.();
    this.countMemory();
    if (this.ending && !this.session.busy && this.socket.writable) {
      this.socket.end(() => {
        this.linger = this.destroyAfter(LINGER_MS);
      });
    }
  }

  /** These three are for its reader. */
  frameSize(bytes: Buffer, at: number, end: number): number {
    return this.session.frameSize(bytes, at, end);
  }

  onFrame(bytes: Buffer, start: number, end: number): boolean {
    if (!this.takesFrames() || !this.session.onFrame(bytes, start, end)) return false;
    this.traffic.requests++;
    return true;
  }

  onReadEnd(): void {
    this.session.onReadEnd?.();
  }

  private takesFrames(): boolean {
    if (this.identity && acceptRush.holdsBack(this)) return false;
    return !this.ending && this.unsentBytes < (this.options.maxUnsentBytes ?? MAX_UNREAD_OUTPUT_BYTES);
  }

  /** With no chunk, offers the refused frame again. */
  private read(chunk: Buffer | undefined, length: number): void {
    if (this.ending) {
      this.linger?.refresh();
      if (this.linger && this.reprieve && performance.now() < this.reprieve.until)
        this.reprieve.timer?.refresh();
      return;
    }
    this.traffic.bytesIn += length;
    const startedAt = length >= LARGE_READ_BYTES ? performance.now() : undefined;
    try {
      if (chunk) this.reader.push(chunk, length);
      else this.reader.retry();
    } catch (error) {
      this.fail(error);
    }
    this.onReadEnd();
    // Otherwise the turn does it, when the output has gone.
    if (!this.isAwake || this.reader.heldBytes > 0) this.countMemory();
    if (this.reader.stalled && !this.ending) this.socket.pause();
    else if (!chunk) this.socket.resume();
    else if (startedAt !== undefined && performance.now() - startedAt > SLOW_READ_MS) this.giveWay();
  }

  private giveWay(): void {
    this.givesWay = true;
    this.socket.pause();
    this.wake();
  }

  private countMemory(): void {
    const ownBytes = this.reader.heldBytes + this.output.size + this.unfinishedBytes + this.parkedBytes;
    const isHolding = ownBytes > 0 || this.isBackedUp;
    if ((!isHolding && !this.isHolding) || this.socket.destroyed) return;
    const hasMoved = this.traffic.requests !== this.requestsWhenCounted && !this.isBackedUp;
    this.isHolding = isHolding;
    this.requestsWhenCounted = this.traffic.requests;
    clientMemory.hold(this, ownBytes, hasMoved);
  }

  private flush(): void {
    const { socket } = this;
    if (socket.writable) {
      this.traffic.bytesOut += this.output.size;
      const chunks = this.output.chunks();
      const last = chunks.pop() as Buffer;
      // A write to a TLS socket never ends within its call, and a large one may not.
      if (chunks.length === 0 && last.length < LARGE_WRITE_BYTES && !(socket instanceof TLSSocket)) {
        socket.write(last);
      } else {
        socket.cork();
        for (const chunk of chunks) socket.write(chunk);
        socket.write(last, this.output.resetLater());
        socket.uncork();
      }
      if (this.isBackedUp) clientMemory.pin(this, [...chunks, last]);
    }
    this.output.reset({ chunksInUse: socket.writableLength > 0 });
    if (this.reader.stalled) this.wake();
  }

  private wakeWhenBrokerClears(): void {
    if (this.awaitsBroker) return;
    this.awaitsBroker = true;
    this.options.backpressure.whenClear(() => {
      this.awaitsBroker = false;
      this.wake();
    });
  }

  private destroyAfter(delayMs: number): NodeJS.Timeout | undefined {
    if (this.socket.destroyed) return undefined;
    const timer = setTimeout(() => this.socket.destroy(), delayMs);
    this.socket.once("close", () => clearTimeout(timer));
    return timer;
  }

  private logFields(error: unknown): object {
    const { host, port } = this.client.address;
    return { protocol: this.options.protocol, client: `${host}:${port}`, reason: messageOf(error) };
  }
}
