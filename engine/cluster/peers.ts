/** How nodes reach each other. Both ends have proved the cluster secret before any of this is called. */
import type { Nodes } from "./group-state";
import type { FollowerMessage, LeaderMessage } from "./replication/messages";

export interface PeerIdentity {
  readonly nodeId: number;
  readonly incarnation: number;
}

/** One direction of an ordered, reliable connection. Its users bound what they have in flight. */
export interface Link<Outgoing> {
  /** Copies what it needs. All that is sent in one turn of the loop goes out in one write. */
  send(message: Outgoing): void;
  /** `onClosed` follows, later. */
  close(): void;
}

export interface LinkHandler<Incoming> {
  onMessage(message: Incoming): void;
  /** Called once: the link could not be made, broke, fell silent or was closed. */
  onClosed(): void;
}

/** Requests and their answers, on connections of their own. Buffers, Maps and `undefined` survive. */
export interface PeerCalls {
  /**
   * Runs the method that the node serves; on this node, directly. A BrokerError keeps its code. Rejects with
   * NODE_UNREACHABLE if the request was surely not delivered, and else with OUTCOME_UNKNOWN if no answer comes.
   */
  call<Result>(nodeId: number, method: string, request: unknown, timeoutMs?: number): Promise<Result>;
  serve<Request>(method: string, handler: (request: Request) => unknown): void;
}

export interface LeaderCalls extends PeerCalls {
  /** How long to wait for a new leader: enough for a dead one's lease to lapse, and for its successor to start. */
  readonly failoverMs: number;
}

export interface PeerLinks {
  /** Usable at once: messages wait for the connection. */
  connect(nodeId: number, handler: LinkHandler<LeaderMessage>): Link<FollowerMessage>;
  accept(open: (follower: PeerIdentity, link: Link<LeaderMessage>) => LinkHandler<FollowerMessage>): void;
}

export interface Peers extends PeerCalls, PeerLinks {
  /** That the listener is bound to. */
  readonly port: number;
  /** Connections are refused until this says who the node is. */
  begin(self: PeerIdentity & { readonly clusterId: string; readonly nodes: Nodes }): void;
  close(): Promise<void>;
}
