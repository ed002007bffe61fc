import type { Socket } from "node:net";
import { DESCRIPTORS } from "../../engine/common/descriptors";

interface Entry {
  /** The outermost that is known, since a TLS socket must close before the one under it. */
  socket: Socket;
  uses: number;
}

/** A TLS socket knows the one that was accepted only by a field that Node does not document. */
const acceptedOf = (socket: Socket): Socket => (socket as Socket & { _parent?: Socket })._parent ?? socket;

/** Bounds the HTTP port's connections. At the limit, the one that has been out of use the longest gives way. */
export class ConnectionLimit {
  private readonly entries = new Map<Socket, Entry>();
  /** The longest first. Those whose first request has yet to come are here too. */
  private readonly unused = new Set<Socket>();

  constructor(
    private readonly sayFull: (socket: Socket) => void,
    private readonly limit = DESCRIPTORS.http,
  ) {}

  add(accepted: Socket): void {
    this.entries.set(accepted, { socket: accepted, uses: 0 });
    this.unused.add(accepted);
    accepted.once("close", () => this.remove(accepted));
    const [oldest] = this.entries.size > this.limit ? this.unused : [];
    if (!oldest) return;
    if (oldest === accepted) this.sayFull(accepted);
    this.entries.get(oldest)?.socket.destroy();
    this.remove(oldest);
  }

  /** Keeps the connection until the result is called. */
  use(socket: Socket): () => void {
    const accepted = acceptedOf(socket);
    const entry = this.entries.get(accepted);
    if (!entry) return () => {};
    entry.socket = socket;
    entry.uses++;
    this.unused.delete(accepted);
    return () => {
      if (--entry.uses === 0 && this.entries.has(accepted)) this.unused.add(accepted);
    };
  }

  private remove(accepted: Socket): void {
    this.entries.delete(accepted);
    this.unused.delete(accepted);
  }
}
