/** Work that only a partition's leader can do, asked for on any node. */
import { NO_LEADER } from "../../cluster/group-state";
import type { LeaderCalls } from "../../cluster/peers";
import { BrokerError } from "../../common/errors";
import { labelOf, topicDeleted } from "../partition-reads";
import type { Namespace, Partition, Topics } from "../types";

/** How often a call that is under way looks whether its node still leads. */
const LEADER_CHECK_MS = 500;

/** `topics` is not used before the first call. */
export interface Routing {
  readonly cluster: LeaderCalls;
  readonly topics: Pick<Topics, "find" | "partition">;
}

interface Envelope<Request> {
  readonly namespace: Namespace;
  readonly name: string;
  readonly topicId: number;
  readonly index: number;
  readonly request: Request;
}

/** For when nothing has been stored, so that the caller may try again. */
export function leaderNotReady(partition: Partition): BrokerError {
  const { leader } = partition.replicaState;
  const problem =
    leader === NO_LEADER ? "has no leader" : `is not being served by its leader, node ${leader}`;
  return new BrokerError("LEADER_NOT_READY", `${labelOf(partition)} ${problem}`);
}

export function requireLeadership(partition: Partition): void {
  if (partition.topic.deleted) throw topicDeleted(partition.topic);
  if (partition.role !== "leader") throw leaderNotReady(partition);
}

/** Names one leadership of a partition. A node that has seen the next never goes back to it. */
export const termOf = ({ replicaState }: Partition): string =>
  `${replicaState.id}:${replicaState.leaderEpoch}`;

export const changingHands = (partition: Partition): BrokerError =>
  new BrokerError("LEADER_NOT_READY", `${labelOf(partition)} waits for a change of leader to end`);

export function requireTerm(partition: Partition, term: string): void {
  requireLeadership(partition);
  if (termOf(partition) !== term) throw changingHands(partition);
}

type Handler<Request, Result> = (partition: Partition, request: Request) => Promise<Result>;

export class LeaderMethod<Request, Result> {
  /** `handle` starts in a turn in which this node leads the partition. */
  constructor(
    private readonly routing: Routing,
    private readonly name: string,
    private readonly timeoutMs: number,
    private readonly handle: Handler<Request, Result>,
    handleForPeer: Handler<Request, Result> = handle,
  ) {
    routing.cluster.serve(name, (envelope: Envelope<Request>) =>
      handleForPeer(this.ledPartitionOf(envelope), envelope.request),
    );
  }

  /** One attempt. On the leader, the handler starts before this returns. */
  async call(partition: Partition, request: Request): Promise<Result> {
    const { topic, index } = partition;
    if (topic.deleted) throw topicDeleted(topic);
    if (partition.role === "leader") return this.handle(partition, request);
    const { leader } = partition.replicaState;
    if (leader === NO_LEADER) throw leaderNotReady(partition);
    const envelope = { namespace: topic.namespace, name: topic.name, topicId: topic.id, index, request };
    return whileLeading(partition, this.routing.cluster.call(leader, this.name, envelope, this.timeoutMs));
  }

  private ledPartitionOf({ namespace, name, topicId, index }: Envelope<Request>): Partition {
    const { topics } = this.routing;
    const topic = topics.find(name, namespace);
    const partition = topic?.id === topicId ? topics.partition(topic, index) : undefined;
    // One of the two catalogs is behind. If the topic is gone, the caller will soon know.
    if (!partition)
      throw new BrokerError("LEADER_NOT_READY", `The leader does not know the topic ${JSON.stringify(name)}`);
    requireLeadership(partition);
    return partition;
  }
}

/** A paused node neither answers nor hangs up. One that has handed over gets a moment to finish. */
export async function whileLeading<Result>(partition: Partition, answer: Promise<Result>): Promise<Result> {
  const { leader } = partition.replicaState;
  let checksSinceDeposed = 0;
  let timer: NodeJS.Timeout | undefined;
  const deposed = new Promise<never>((_resolve, reject) => {
    timer = setInterval(() => {
      if (partition.replicaState.leader === leader || ++checksSinceDeposed < 3) return;
      reject(new BrokerError("OUTCOME_UNKNOWN", `Node ${leader} lost the leadership without answering`));
    }, LEADER_CHECK_MS);
  });
  try {
    return await Promise.race([answer, deposed]);
  } finally {
    clearInterval(timer);
  }
}
