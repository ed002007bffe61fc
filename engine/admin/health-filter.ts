import type { Topic } from "../topics/types";
import type { Broker } from "../types";
import { troubledGroupsOf, worstOf } from "./group-health";
import { type HealthCheck, isSound } from "./health";
import { NodeMethod, SLOW_ANSWER_MS } from "./live-nodes";
import type { TopicHealth } from "./types";

/** Tells the health of any topic after a look at the groups, and at the nodes that have faults. */
export class HealthFilter {
  private readonly soundness: NodeMethod<undefined, boolean>;
  private readonly surveys: NodeMethod<undefined, Map<number, TopicHealth>>;

  constructor(
    private readonly broker: Broker,
    health: HealthCheck,
  ) {
    this.soundness = new NodeMethod(broker, "health.isSound", () => isSound(broker.storageStatus()));
    this.surveys = new NodeMethod(
      broker,
      "health.survey",
      async () => (await health.survey(broker.storageStatus())).unhealthy,
      SLOW_ANSWER_MS,
    );
  }

  /** Undefined when every topic is healthy. */
  async prepare(): Promise<((topic: Topic) => TopicHealth) | undefined> {
    const { cluster, topics } = this.broker;
    const soundness = await this.soundness.askAll(undefined);
    const faulty = [...soundness].filter(([, sound]) => !sound);
    const surveys = [...(await this.surveys.askEach(faulty.map(([nodeId]) => [nodeId, undefined]))).values()];
    const groups = troubledGroupsOf(cluster);
    // As in a topic's view, a partition is offline while its leader is silent.
    for (const { id, leader } of cluster.groups()) if (!soundness.has(leader)) groups.set(id, "offline");
    if (surveys.length === 0 && groups.size === 0) return undefined;

    return (topic) => {
      let health: TopicHealth = "healthy";
      for (const survey of surveys) health = worstOf(health, survey.get(topic.id) ?? "healthy");
      for (let index = 0; index < topic.partitionCount && groups.size > 0; index++) {
        const group = topics.partition(topic, index)?.replicaState;
        health = worstOf(health, (group && groups.get(group.id)) ?? "healthy");
      }
      return health;
    };
  }
}
