/** Takes a port's new connections through PROXY and TLS, and hands on those that pass. */
import type { Socket } from "node:net";
import type { Address } from "../../cluster/group-state";
import { addressMatcher, formatAddress } from "../../common/address";
import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { Repeats } from "../../common/repeats";
import type { Seats } from "../socket/seats";
import { ProtocolError } from "../socket/types";
import { FirstBytes } from "./first-bytes";
import { queueHandshake } from "./handshake-queue";
import { parseProxyHeader, startsWithProxyHeader } from "./proxy-header";
import { shakeHands } from "./tls-server";
import type { Transport } from "./types";

const TIME_LIMIT_MS = 10_000;
const MAX_ARRIVALS = 10_000;
/** A TLS record starts with its type, two bytes of version and two of size. */
const TLS_HANDSHAKE = 0x16;
const RECORD_HEAD_BYTES = 5;
const MAX_RECORD_BYTES = 16_384;

export interface EntranceOptions {
  readonly protocol: string;
  readonly transport: Transport | undefined;
  readonly logger: Logger;
  /** Sent to a client that speaks plain text where it may not. */
  readonly plaintextAnswer?: string;
  /** Counts a connection until it is handed on. */
  readonly seats?: Pick<Seats, "arrive" | "leave">;
  readonly timeLimitMs?: number;
  readonly maxArrivals?: number;
  /** The socket is paused, and its address is the client's own. */
  serve(socket: Socket): void;
}

/** A connection that has not been handed on yet. */
interface Arrival {
  /** The outermost. To destroy the one under a TLS socket first would free OpenSSL's state while it is in use. */
  socket: Socket;
  client: Address;
  readonly timer: NodeJS.Timeout;
  /** Each does nothing once either has been called. */
  admit(socket: Socket): void;
  refuse(error?: unknown): void;
  leaveQueue?: () => void;
}

export class Entrance {
  private readonly arrivals = new Set<Arrival>();
  private readonly repeats = new Repeats();
  private readonly isProxy: (address: string) => boolean;

  constructor(private readonly options: EntranceOptions) {
    this.isProxy = addressMatcher(options.transport?.proxies ?? []);
  }

  /** For a socket that is paused. */
  readonly take = (socket: Socket): void => {
    const { transport, serve, maxArrivals = MAX_ARRIVALS } = this.options;
    if (!transport?.tls && !transport?.proxies) {
      serve(socket);
      return;
    }
    // The oldest is the likeliest to be stalled, and to refuse the newest would let stalled ones keep everyone out.
    const [oldest] = this.arrivals.size >= maxArrivals ? this.arrivals : [];
    oldest?.refuse(
      new ProtocolError(`It is the oldest of ${maxArrivals} connections that are still opening`),
    );
    const arrival = this.track(socket);
    this.open(arrival, transport).catch(arrival.refuse);
  };

  close(): void {
    for (const arrival of this.arrivals) arrival.refuse();
  }

  private track(socket: Socket): Arrival {
    const { serve, seats, timeLimitMs = TIME_LIMIT_MS } = this.options;
    const stranger = { drop: (reason: string) => arrival.refuse(new ProtocolError(reason)) };
    const settle = (): boolean => {
      seats?.leave(stranger);
      clearTimeout(arrival.timer);
      arrival.leaveQueue?.();
      return this.arrivals.delete(arrival);
    };
    const onGone = (): void => arrival.refuse();
    const arrival: Arrival = {
      socket,
      client: { host: socket.remoteAddress ?? "", port: socket.remotePort ?? 0 },
      timer: setTimeout(
        () => arrival.refuse(new ProtocolError(`It did not finish opening in ${timeLimitMs / 1000} s`)),
        timeLimitMs,
      ),
      admit(opened) {
        if (!settle()) return;
        const { host, port } = arrival.client;
        serve(
          Object.defineProperties(opened, { remoteAddress: { value: host }, remotePort: { value: port } }),
        );
      },
      refuse: (error) => {
        if (!settle()) return;
        if (error) this.report(arrival.client, error);
        arrival.socket.destroy();
      },
    };
    socket.on("error", onGone).on("end", onGone).on("close", onGone);
    this.arrivals.add(arrival);
    seats?.arrive(stranger);
    return arrival;
  }

  private async open(arrival: Arrival, { tls }: Transport): Promise<void> {
    const { socket, admit, refuse } = arrival;
    const { plaintextAnswer } = this.options;
    const first = new FirstBytes(socket);
    if (this.isProxy(arrival.client.host)) {
      let header = parseProxyHeader(await first.peek(1));
      while (typeof header === "number") header = parseProxyHeader(await first.peek(header));
      first.skip(header.sizeBytes);
      arrival.client = header.client ?? arrival.client;
    } else if (startsWithProxyHeader(await first.peek(1))) {
      throw new ProtocolError(
        "It sent a PROXY header, which takes both --proxy-protocol and --trusted-proxies",
      );
    }

    if (tls && (await first.peek(1))[0] === TLS_HANDSHAKE) {
      // With the whole hello here, the costly step happens in the queue's turn.
      const helloBytes = (await first.peek(RECORD_HEAD_BYTES)).readUInt16BE(3);
      await first.peek(RECORD_HEAD_BYTES + Math.min(helloBytes, MAX_RECORD_BYTES));
      first.putBack();
      arrival.leaveQueue = queueHandshake(() => {
        if (socket.destroyed) return;
        // After a long wait, the old limit would end a handshake just when its cost is paid.
        arrival.timer.refresh();
        arrival.socket = shakeHands(socket, { tls, onSecure: admit, onFailure: refuse });
      });
    } else if (!tls || tls.allowsPlaintext) {
      first.putBack();
      admit(socket);
    } else {
      if (plaintextAnswer) socket.write(plaintextAnswer);
      throw new ProtocolError(
        "It speaks plain text to a TLS port. Turn on its TLS, or see --allow-plaintext",
      );
    }
  }

  /** A refused client comes back at once, so each reason is a warning only once a minute. */
  private report({ host, port }: Address, error: unknown): void {
    const { logger, protocol } = this.options;
    const fields = { protocol, client: formatAddress(host, port), reason: messageOf(error) };
    const isNews = error instanceof ProtocolError && this.repeats.isNews(fields.reason);
    logger[isNews ? "warn" : "debug"](fields, "Refusing a connection");
  }
}
