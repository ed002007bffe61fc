import type { Scope } from "../harness/scope";
import type { Configs } from "../load/kafka/admin";
import type { Address } from "../load/stream-socket";
import type { Pids } from "../measure/process-usage";

/** A running broker, BraidMQ or a peer. It lives as long as the scope that started it. */
export interface Server {
  readonly pid: number;
  /** Of the protocol that takes the load. */
  readonly port: number;
  readonly dataDir: string;
  /** Returns the call that ends the CPU profile and saves it. */
  startProfile?(scope: Scope, label: string): Promise<() => Promise<void>>;
}

/** One protocol's listener. A broker that was given by its address has no `pid`. */
export interface Endpoint extends Address, Pick<Server, "startProfile"> {
  readonly pid: Pids;
}

/** `synced` acknowledges after the sync. `interval` leaves the sync for later. */
export type Durability = "synced" | "interval";

export interface KafkaServer extends Server {
  readonly topicConfigs: Readonly<Record<Durability, Configs>>;
}

/** Nodes that speak Kafka. `pid` has every process that they need. */
export interface KafkaCluster<Node extends KafkaServer = KafkaServer> extends Pick<Server, "startProfile"> {
  readonly nodes: readonly [Node, ...Node[]];
  readonly pid: readonly number[];
}
