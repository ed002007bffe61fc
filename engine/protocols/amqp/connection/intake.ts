import { Fifo } from "../../../common/fifo";
import { clientMemory } from "../../socket/client-memory";
import type { Connection } from "../../socket/connection";
import { AmqpError } from "../wire/errors";
import type { AmqpNode } from "./context";
import {
  MAX_IN_FLIGHT_BYTES,
  MAX_PARKED_BYTES,
  MAX_PARKED_BYTES_WHEN_SHORT,
  MAX_UNFINISHED_BYTES,
} from "./limits";

/** Backpressure that lasts this long, with nothing committed, is more than a busy disk. */
const HELD_AFTER_MS = 2000;

/**
 * Bounds what a connection's publishers have in memory. A moment's backpressure pauses the socket. When it
 * lasts, the connection is blocked: publishes are parked, so that acks behind them can still be read.
 */
export class Intake {
  /** Why publishes wait, as `connection.blocked` says it. */
  blockedBy: string | undefined;

  private inFlightBytes = 0;
  /** A publish was refused, and none admitted since. */
  private isWaiting = false;
  private waitedMs = 0;
  private awaitsHosts = false;
  /** Batches that were packed when the disk filled. Sent on, they would only be refused. */
  private readonly unsent = new Fifo<() => void>();

  constructor(
    private readonly node: AmqpNode,
    private readonly connection: Connection,
    private readonly publishers: { isHeldBack(): boolean; onBlockedChanged(): void },
  ) {}

  /** Whether a publish may go on. If not, the connection is woken when that may have changed. */
  admits(): boolean {
    if (this.blockedBy !== undefined) return false;
    this.isWaiting = !this.hasRoom();
    return !this.isWaiting;
  }

  /** For the user's rate. */
  charge(messageBytes: number): void {
    this.connection.rate?.charge(1, messageBytes);
  }

  /** Calls `send` at once, or when the disk has room. */
  dispatch(bytes: number, send: () => void): void {
    this.inFlightBytes += bytes;
    if (this.unsent.length === 0 && !this.diskIsFull) send();
    else {
      this.unsent.push(send);
      if (this.blockedBy === undefined) this.block("low on disk");
    }
  }

  onSettled(bytes: number): void {
    this.inFlightBytes -= bytes;
    this.waitedMs = 0;
    if (this.isWaiting) this.connection.wake();
  }

  /** Negative to give back. */
  addUnfinished(bytes: number): void {
    this.connection.unfinishedBytes += bytes;
    if (bytes > 0 && this.connection.unfinishedBytes > MAX_UNFINISHED_BYTES) {
      const text = `unfinished messages and open transactions exceed ${MAX_UNFINISHED_BYTES} bytes`;
      throw new AmqpError("RESOURCE_ERROR", text);
    }
  }

  /** False if the socket must pause instead. */
  park(bytes: number): boolean {
    const maxBytes = clientMemory.isShort ? MAX_PARKED_BYTES_WHEN_SHORT : MAX_PARKED_BYTES;
    if (this.connection.parkedBytes >= maxBytes) return false;
    this.connection.parkedBytes += bytes;
    return true;
  }

  unpark(bytes: number): void {
    this.connection.parkedBytes -= bytes;
    this.connection.wake();
  }

  tick(elapsedMs: number): void {
    while (this.unsent.length > 0 && !this.diskIsFull) this.unsent.shift()?.();
    const isHeldBack = this.inFlightBytes > 0 && this.publishers.isHeldBack();
    if (this.blockedBy !== undefined) {
      if (this.unsent.length === 0 && !isHeldBack && this.hasRoom()) this.block(undefined);
      return;
    }
    this.waitedMs = this.isWaiting && !this.hasRoom() ? this.waitedMs + elapsedMs : 0;
    if (isHeldBack || this.waitedMs >= HELD_AFTER_MS) {
      if (!this.node.hosts.isCurrent) this.block("catching up with the cluster");
      else this.block(!isHeldBack && this.connection.rate?.waitMs ? "over the user's rate" : "low on memory");
    }
  }

  private get diskIsFull(): boolean {
    return this.node.broker.storageStatus().diskFull;
  }

  private hasRoom(): boolean {
    if (this.node.hosts.isCurrent)
      return this.inFlightBytes < MAX_IN_FLIGHT_BYTES && this.connection.reserve(0);
    if (!this.awaitsHosts) {
      this.awaitsHosts = true;
      const onDone = (): void => {
        this.awaitsHosts = false;
        this.connection.wake();
      };
      // After a failure the next tick asks again.
      this.node.hosts.whenCurrent().then(onDone, () => {
        this.awaitsHosts = false;
      });
    }
    return false;
  }

  private block(reason: string | undefined): void {
    this.blockedBy = reason;
    this.waitedMs = 0;
    this.publishers.onBlockedChanged();
    this.connection.wake();
  }
}
