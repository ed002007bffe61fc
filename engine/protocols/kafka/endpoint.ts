import type { Address } from "../../cluster/group-state";
import type { Broker } from "../../types";

export interface NodeAddress extends Address {
  readonly nodeId: number;
}

/** One of a node's listeners. Its clients are sent to the listener of the same name on the other nodes. */
export class Endpoint {
  constructor(
    private readonly broker: Broker,
    /** Its key among a node's advertised addresses. */
    readonly name: string,
    private readonly ownAddress: () => Address,
    private readonly isEncrypted: boolean,
  ) {}

  /** A client's `security.protocol`. */
  get securityProtocol(): string {
    return `${this.broker.access.anonymous("kafka") ? "" : "SASL_"}${this.isEncrypted ? "SSL" : "PLAINTEXT"}`;
  }

  get own(): Address {
    return this.ownAddress();
  }

  /** Undefined if the node is not running, or has no such listener yet. */
  addressOf(nodeId: number): NodeAddress | undefined {
    const { broker } = this;
    const address =
      nodeId === broker.nodeId ? this.own : broker.cluster.nodes.get(nodeId)?.presence?.addresses[this.name];
    return address && { nodeId, host: address.host, port: address.port };
  }

  /** In order of id. */
  reachableNodes(): NodeAddress[] {
    return [...this.broker.cluster.nodes.keys()]
      .sort((a, b) => a - b)
      .flatMap((nodeId) => this.addressOf(nodeId) ?? []);
  }
}
