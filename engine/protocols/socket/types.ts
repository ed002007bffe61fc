import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { Identity } from "../../access/types";
import type { Address } from "../../cluster/group-state";
import type { ConnectionTraffic } from "./traffic";

/** What is known of a connection before its first frame. Behind a PROXY header, the address is the client's own. */
export interface Endpoints extends Pick<Socket, "remoteAddress" | "remotePort" | "localPort"> {
  /** The user that a verified client certificate names, if certificates are logins. */
  readonly certificateName?: string | undefined;
}

/** A socket that is not yet reading, or the bytes of one that something else has accepted, such as a WebSocket. */
export type Stream = Duplex & Endpoints;

/** Who is at the other end of a connection. All but the address is the client's own word, or empty. */
export interface Client {
  readonly address: Address;
  id: string;
  softwareName: string;
  softwareVersion: string;
}

/** An open connection, as the admin interface sees it. */
export interface OpenConnection {
  /** Counts the connections of this process. */
  readonly serial: number;
  readonly openedAt: number;
  readonly localPort: number;
  readonly client: Client;
  /** Absent until it has signed in. */
  readonly identity: Identity | undefined;
  readonly traffic: ConnectionTraffic;
  /** As the listener names it, such as `Kafka`. */
  readonly protocol: string;
  /** Closes it for an operator, in its protocol's own way. */
  dismiss(): void;
}

/** What a protocol gives the socket layer: one for each connection. */
export interface Session {
  /**
   * The whole size of the frame that starts at `at`, or 0 while the bytes before `end` do not tell.
   * Throws a ProtocolError for a size that the protocol refuses.
   */
  frameSize(bytes: Buffer, at: number, end: number): number;

  /**
   * Takes one whole frame, whose bytes are valid only until `onReadEnd`. Returning false pauses the socket,
   * and the same frame is offered again after the connection's next `wake`.
   */
  onFrame(bytes: Buffer, start: number, end: number): boolean;

  /** The connection was woken. A refused frame is offered again after this. */
  onTurn?(): void;

  /** No more frames follow for now, so what they have gathered can go. Their bytes are valid until this returns. */
  onReadEnd?(): void;

  /** The socket has taken all the output, after a write or a wait for the peer. */
  onDrained?(): void;

  /** Whether a frame that was taken is still being worked on. Call `wake` when this clears. */
  readonly busy: boolean;

  /** An operator closes the connection: tell the peer why, and end it. */
  onDismissed?(): void;

  /** The identity that signed in is no longer valid: tell the peer, and end the connection. */
  onRevoked?(): void;

  /** Users or rules have changed, and the identity is still valid: end what it may no longer do. */
  onAccessChanged?(): void;

  /** The connection is ending or gone: stop waiting for anything optional, such as a long poll. */
  onEnding(): void;
}

/** The peer broke the protocol. It loses its connection, and nothing else is affected. */
export class ProtocolError extends Error {
  override readonly name = "ProtocolError";
}
