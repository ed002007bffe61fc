import { holdersOf, NO_LEADER } from "../../../cluster/group-state";
import type { Partition, Topic } from "../../../topics/types";
import { ProtocolError } from "../../socket/types";
import { NOT_MADE_YET } from "../auto-creator";
import type { Handler, RequestContext } from "../context";
import type { NodeAddress } from "../endpoint";
import { ERROR, type Refusal } from "../errors";
import { ILLEGAL_NAME, isKafkaName, isListed, UNKNOWN_TOPIC, UNKNOWN_TOPIC_ID } from "../topic-lookup";
import type { RequestOf, TopicResultOf } from "../wire/apis";
import { NO_UUID } from "../wire/schema";
import { startEach } from "./each";

type Asked = NonNullable<RequestOf<"Metadata">["topics"]>[number];
type Result = TopicResultOf<"Metadata">;

const CREATING = ["write", "manage"] as const;
const FIRST_VERSION_WITH_LISTENER_NOT_FOUND = 6;
const FIRST_VERSION_WITH_NULL_NAMES = 12;

// Java's admin client asks by id with an empty name, not a null one.
export const isById = ({ name, topicId }: Asked): boolean => !name && topicId !== NO_UUID;

export const namelessIn = (version: number): "" | null =>
  version < FIRST_VERSION_WITH_NULL_NAMES ? "" : null;

export const metadata: Handler<"Metadata"> = async (request, context) => {
  const { broker, autoCreator } = context.node;
  const given = context.version === 0 && request.topics?.length === 0 ? null : request.topics;
  const asked = given && [...new Map(given.map((topic) => [topic.name || topic.topicId, topic])).values()];
  // A partial list would make consumers give up their partitions. Without its connection, a client asks another node.
  if (!asked && !broker.cluster.knowsTopics)
    throw new ProtocolError("The node is catching up with the list of topics");
  const mayCreate = (name: string): boolean =>
    request.allowAutoTopicCreation &&
    isKafkaName(name) &&
    CREATING.some((action) => context.rights.allows(action, "topic", name));
  const missing = (asked ?? []).flatMap(({ name }) =>
    name && !broker.topics.find(name) && mayCreate(name) ? name : [],
  );
  const creations = missing.length > 0 ? await autoCreator.create(missing) : undefined;

  const view = new ClusterView(context, (name) =>
    mayCreate(name) ? (creations?.get(name) ?? NOT_MADE_YET) : undefined,
  );
  const topics = asked
    ? await startEach(asked, (topic) =>
        isById(topic) ? view.byId(topic.topicId) : view.byName(topic.name ?? ""),
      )
    : await startEach([...broker.topics.all()], (topic) => (isListed(topic) ? view.of(topic) : undefined));
  return {
    brokers: view.brokers,
    clusterId: broker.clusterId,
    // Admin clients send topic changes to the controller. Any node takes them, and this one is known to be up.
    controllerId: broker.nodeId,
    topics: topics.filter((topic) => topic !== undefined),
  };
};

/** Describes topics against one list of brokers, so that an answer names no leader that it does not list. */
class ClusterView {
  readonly brokers: NodeAddress[];
  private readonly reachable: ReadonlySet<number>;

  constructor(
    private readonly context: RequestContext,
    /** What to say of a missing topic that this request was to make. */
    private readonly creationOf: (name: string) => Refusal | undefined,
  ) {
    this.brokers = context.endpoint.reachableNodes();
    this.reachable = new Set(this.brokers.map(({ nodeId }) => nodeId));
  }

  byId(topicId: string): Result {
    const { node, version } = this.context;
    const topic = node.topicIds.find(topicId);
    if (topic) return this.of(topic);
    return { ...UNKNOWN_TOPIC_ID, topicId, name: namelessIn(version) };
  }

  byName(name: string): Result {
    const topic = this.context.node.broker.topics.find(name);
    if (topic) return this.of(topic);
    if (!isKafkaName(name)) return { ...ILLEGAL_NAME, name };
    const creation = this.creationOf(name);
    if (creation) return { ...creation, name };
    return this.context.node.broker.cluster.knowsTopics
      ? { ...UNKNOWN_TOPIC, name }
      : { errorCode: ERROR.LEADER_NOT_AVAILABLE, name };
  }

  of(topic: Topic): Result {
    const { broker, topicIds } = this.context.node;
    const partitions = broker.topics.partitionsOf(topic).map((partition) => this.ofPartition(partition));
    return { name: topic.name, topicId: topicIds.of(topic), partitions };
  }

  private ofPartition({
    index,
    replicaState,
    isCutOff,
  }: Partition): NonNullable<Result["partitions"]>[number] {
    const { leader, leaderEpoch, isr } = replicaState;
    const replicas = holdersOf(replicaState);
    const offlineReplicas = replicas.filter((nodeId) => !this.reachable.has(nodeId));
    const served = isCutOff ? ERROR.LEADER_NOT_AVAILABLE : ERROR.NONE;
    const errorCode = this.reachable.has(leader) ? served : this.whyUnreachable(leader);
    return {
      errorCode,
      index,
      leader: errorCode === ERROR.NONE ? leader : NO_LEADER,
      leaderEpoch,
      replicas,
      isr,
      offlineReplicas,
    };
  }

  private whyUnreachable(leader: number): number {
    const { node, version } = this.context;
    // A node that has only just started has no Kafka address at all yet.
    const lacksListener = node.broker.cluster.nodes.get(leader)?.presence?.addresses.kafka !== undefined;
    return lacksListener && version >= FIRST_VERSION_WITH_LISTENER_NOT_FOUND
      ? ERROR.LISTENER_NOT_FOUND
      : ERROR.LEADER_NOT_AVAILABLE;
  }
}
