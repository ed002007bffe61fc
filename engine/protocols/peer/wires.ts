import { connect, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import type { Presence } from "../../cluster/group-state";
import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { Repeats } from "../../common/repeats";
import { sharedReads, withSharedReads } from "../socket/shared-reads";
import { ProtocolError } from "../socket/types";
import type { Transport } from "../transport/types";
import { Refusal } from "./handshake";
import { BrokenSocket, Wire, type WireOptions } from "./wire";

/** All connections of a node: their one timer, and the log of why they closed. */
export class Wires {
  private readonly wires = new Set<Wire>();
  private readonly repeats = new Repeats();
  private readonly ticker: NodeJS.Timeout;

  constructor(
    private readonly logger: Logger,
    tickMs: number,
    private readonly tls: Transport["tls"],
  ) {
    this.ticker = setInterval(() => {
      for (const wire of this.wires) wire.tick();
    }, tickMs).unref();
  }

  /** Plain text goes only to a node that has no TLS yet, and only while this one allows it. */
  dial({ peer: { host, port }, peerTls }: Presence, options: Omit<WireOptions, "openSocket">): Wire {
    const { tls } = this;
    return this.add(`${host}:${port}`, {
      ...options,
      openSocket(onRead) {
        const target = { host, port, onread: sharedReads(onRead) };
        if (!tls || (tls.allowsPlaintext && !peerTls)) return connect(target).setNoDelay();
        return connectTls({
          ...target,
          secureContext: tls.certificate.context,
          rejectUnauthorized: true,
        }).setNoDelay();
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
    if (isRoutine || !this.repeats.isNews(kind)) {
      this.logger.debug(fields, "A connection with another node ended");
      return;
    }
    if (isBug)
      this.logger.error({ ...fields, err: cause }, "Closing a peer connection after an internal error");
    else this.logger.warn(fields, "Closing a peer connection");
  }
}
