import { connect, type Socket } from "node:net";
import type { Address } from "../../cluster/group-state";
import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { withSharedReads } from "../socket/shared-reads";
import { ProtocolError } from "../socket/types";
import { Refusal } from "./handshake";
import { BrokenSocket, Wire, type WireOptions } from "./wire";

const WARNING_PAUSE_MS = 60_000;

/** One for all dialled connections, since every read is parsed before the next. */
const readBuffer = Buffer.allocUnsafeSlow(1024 * 1024);

/** All connections of a node: their one timer, and the log of why they closed. */
export class Wires {
  private readonly wires = new Set<Wire>();
  private readonly warnedAtByReason = new Map<string, number>();
  private readonly ticker: NodeJS.Timeout;

  constructor(
    private readonly logger: Logger,
    tickMs: number,
  ) {
    this.ticker = setInterval(() => {
      for (const wire of this.wires) wire.tick();
    }, tickMs).unref();
  }

  dial({ host, port }: Address, options: Omit<WireOptions, "openSocket">): Wire {
    return this.add(`${host}:${port}`, {
      ...options,
      openSocket(onRead) {
        const callback = (length: number): true => {
          onRead(readBuffer, length);
          return true;
        };
        return connect({ host, port, noDelay: true, onread: { buffer: readBuffer, callback } });
      },
    });
  }

  take(accepted: Socket, shakeHands: WireOptions["shakeHands"]): void {
    this.add(`${accepted.remoteAddress}:${accepted.remotePort}`, {
      openSocket: (onRead) => withSharedReads(accepted, onRead),
      shakeHands,
      onClosed() {},
    });
  }

  async close(): Promise<void> {
    clearInterval(this.ticker);
    const closed = [...this.wires].map(
      ({ socket }) => new Promise((resolve) => socket.once("close", resolve)),
    );
    for (const wire of this.wires) wire.close();
    await Promise.all(closed);
  }

  private add(peer: string, options: WireOptions): Wire {
    const onClosed = (cause: unknown): void => {
      if (cause) this.report(peer, cause);
      options.onClosed(cause);
    };
    const wire = new Wire({ ...options, onClosed });
    this.wires.add(wire);
    wire.socket.once("close", () => this.wires.delete(wire));
    return wire;
  }

  /** A refused node dials again at once, so each reason is a warning only once a minute. */
  private report(peer: string, cause: unknown): void {
    const fields = { peer, reason: messageOf(cause) };
    const isRoutine = cause instanceof Refusal ? cause.reason === "starting" : cause instanceof BrokenSocket;
    const isBug = !(cause instanceof ProtocolError) && !isRoutine;
    const kind = isBug ? "bug" : fields.reason;
    const now = performance.now();
    if (isRoutine || now < (this.warnedAtByReason.get(kind) ?? -WARNING_PAUSE_MS) + WARNING_PAUSE_MS) {
      this.logger.debug(fields, "A connection with another node ended");
      return;
    }
    this.warnedAtByReason.set(kind, now);
    if (isBug)
      this.logger.error({ ...fields, err: cause }, "Closing a peer connection after an internal error");
    else this.logger.warn(fields, "Closing a peer connection");
  }
}
