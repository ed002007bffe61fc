import type { ConnectionRates } from "../protocols/socket/traffic";
import type { Page, PageRequest, Protocol } from "./types";

/** One open connection. A client usually has several, to one node or more. */
export interface ClientView {
  /** Unique among the open connections of all nodes. */
  id: string;
  node: number;
  protocol: Protocol;
  /** The node's port that it came in by. */
  port: number;
  /** `host:port` of its other end. */
  address: string;
  /** Null without a login. */
  user: string | null;
  /** These three are what the client says of itself, cut to 256 characters. */
  clientId: string | null;
  softwareName: string | null;
  softwareVersion: string | null;
  connectedAt: number;
  /** Per second, over about two seconds. */
  rates: ConnectionRates;
  /** Since it connected. */
  totals: ConnectionRates;
}

export interface ClientListRequest extends PageRequest {
  /** Part of a client id, user, software name or address, in any letter case. */
  search?: string;
  node?: number;
  protocol?: Protocol;
  /** `node` lists each node's connections oldest first. `rate` puts those that carry the most bytes first. */
  sort?: "node" | "rate";
}

export interface ClientPage extends Page<ClientView> {
  total: number;
  /** Live nodes that did not answer in time, whose connections are missing. */
  silentNodes: number[];
}

export interface ClientAdmin {
  listClients(request: ClientListRequest): Promise<ClientPage>;
  /** An MQTT client's will is published, and its session stays. Nothing keeps a client from coming back. */
  disconnectClient(request: {
    id: string;
    dryRun?: boolean;
  }): Promise<{ client: ClientView; dryRun: boolean }>;
}
