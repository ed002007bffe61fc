/** Who has passed one message: the groups that have an offset in its partition, and the queues that read its topic. */
import type { Claim } from "../../access/types";
import { BrokerError } from "../../common/errors";
import { byText, sumOf } from "../../common/lists";
import { Pacer } from "../../common/pacer";
import { isAmqpQueue } from "../../protocols/amqp/queues/directory";
import type { GroupCoordinator } from "../../protocols/kafka/groups/coordinator";
import { countBetween, type Range } from "../../topics/gaps";
import type { Topic } from "../../topics/types";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import { NodeMethod } from "../live-nodes";
import type { GroupPosition, MessageRef, MessageTrace } from "./trace-types";

const MAX_GROUPS_LISTED = 100;

interface Question extends MessageRef {
  readonly topicId: number;
  readonly gaps: readonly Range[];
  readonly claim: Claim | undefined;
}

type Answer = Omit<MessageTrace["groups"], "incomplete"> & { readonly loadedShards: number };

/** Those that have yet to read it are the ones that people look for. */
const firstOf = (groups: GroupPosition[]): GroupPosition[] =>
  groups
    .sort((a, b) => Number(a.passed) - Number(b.passed) || byText(a.id, b.id))
    .slice(0, MAX_GROUPS_LISTED);

export class ConsumerTrace {
  private readonly positions: NodeMethod<Question, Answer>;

  constructor(
    private readonly broker: Broker,
    private readonly coordinator: GroupCoordinator,
  ) {
    this.positions = new NodeMethod(broker, "consumers.positions", (question) => this.groupsHere(question));
  }

  async groups(
    topic: Topic,
    place: MessageRef & Pick<Question, "gaps">,
    { claim }: Sight,
  ): Promise<MessageTrace["groups"]> {
    const answers = [...(await this.positions.askAll({ ...place, topicId: topic.id, claim })).values()];
    const sum = (field: "total" | "passed" | "loadedShards"): number =>
      sumOf(answers, (answer) => answer[field]);
    return {
      items: firstOf(answers.flatMap(({ items }) => items)),
      total: sum("total"),
      passed: sum("passed"),
      incomplete: sum("loadedShards") < this.coordinator.table.shards.length,
    };
  }

  queues(topic: Topic, { partition, offset }: MessageRef, sight: Sight): Promise<MessageTrace["queues"]> {
    const { queues } = this.broker;
    const seen = queues
      .onTopic(topic)
      .filter(isAmqpQueue)
      .filter(({ data }) => sight.has("topic", data.name, data.vhost));
    return Promise.all(
      seen.map(async (queue) => {
        const found = await queues.lookAt(queue, { partition, offset }).catch((error: unknown) => {
          if (!(error instanceof BrokerError)) throw error;
        });
        return { id: queue.id, name: queue.data.name, vhost: queue.data.vhost, state: found?.state ?? null };
      }),
    );
  }

  private async groupsHere({ name, topicId, partition, offset, gaps, claim }: Question): Promise<Answer> {
    const sight = Sight.of(this.broker.access, claim);
    const shards = this.coordinator.table.states();
    const pacer = new Pacer();
    const items: GroupPosition[] = [];
    for (const shard of shards) {
      for (const { id, offsets, hasMembers, membership } of shard.groups.values()) {
        if (pacer.due) await pacer.rest();
        const readsTopic =
          offsets.byTopic.has(topicId) || (hasMembers && membership.subscribedTopics()?.has(name));
        if (!readsTopic || !sight.has("group", id)) continue;
        const committed = offsets.get(topicId, partition)?.offset ?? -1;
        const position =
          committed < 0
            ? { offset: null, toGo: null }
            : { offset: committed, toGo: countBetween(gaps, committed, offset) };
        items.push({ id, ...position, passed: committed > offset });
      }
    }
    const passed = items.filter((group) => group.passed).length;
    return { total: items.length, passed, items: firstOf(items), loadedShards: shards.length };
  }
}
