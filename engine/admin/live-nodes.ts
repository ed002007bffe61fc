/** Questions that several nodes answer. A node that is dead or paused is left out, and stalls nobody for long. */

import { isAlive } from "../cluster/group-state";
import type { Cluster } from "../cluster/types";
import { BrokerError } from "../common/errors";
import type { Broker } from "../types";

/** For an answer that a node has at hand. */
const QUICK_ANSWER_MS = 2_000;
/** For one that it must look for on its disk. */
export const SLOW_ANSWER_MS = 30_000;

export const isLive = ({ nodes }: Cluster, nodeId: number): boolean => isAlive(nodes, nodeId);

/** By id. This node is always among them. */
export function liveNodesOf({ cluster, nodeId }: Broker): number[] {
  return [...new Set([nodeId, ...cluster.nodes.keys()])]
    .filter((id) => id === nodeId || isLive(cluster, id))
    .sort((a, b) => a - b);
}

export class NodeMethod<Request, Result> {
  constructor(
    private readonly broker: Broker,
    private readonly name: string,
    private readonly handle: (request: Request) => Result | Promise<Result>,
    private readonly timeoutMs = QUICK_ANSWER_MS,
  ) {
    broker.cluster.serve(name, handle);
  }

  async ask(nodeId: number, request: Request): Promise<Result> {
    const { broker, name, timeoutMs } = this;
    if (nodeId === broker.nodeId) return this.handle(request);
    if (!isLive(broker.cluster, nodeId)) throw new BrokerError("NODE_UNREACHABLE", `Node ${nodeId} is down`);
    return broker.cluster.call(nodeId, name, request, timeoutMs);
  }

  /** The answers by node, in the order of the requests. */
  async askEach(
    requests: Iterable<readonly [nodeId: number, request: Request]>,
  ): Promise<Map<number, Result>> {
    const answers = await Promise.all(
      Array.from(requests, async ([nodeId, request]): Promise<[number, Result][]> => {
        try {
          return [[nodeId, await this.ask(nodeId, request)]];
        } catch (error) {
          if (nodeId !== this.broker.nodeId && error instanceof BrokerError) return [];
          throw error;
        }
      }),
    );
    return new Map(answers.flat());
  }

  /** The answer of the node that is named, which must give one, or else those of all live nodes. */
  async askOneOrAll(nodeId: number | undefined, request: Request): Promise<Result[]> {
    if (nodeId === undefined) return [...(await this.askAll(request)).values()];
    if (nodeId !== this.broker.nodeId && !this.broker.cluster.nodes.has(nodeId))
      throw new BrokerError("NODE_NOT_FOUND", `There is no node ${nodeId}`);
    const answers = await this.askEach([[nodeId, request]]);
    if (answers.size === 0) throw new BrokerError("NODE_UNREACHABLE", `Node ${nodeId} does not answer`);
    return [...answers.values()];
  }

  askAll(request: Request): Promise<Map<number, Result>> {
    return this.askEach(liveNodesOf(this.broker).map((nodeId) => [nodeId, request]));
  }
}
