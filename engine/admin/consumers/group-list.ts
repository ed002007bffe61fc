/** The groups of all nodes as one list. Ids are paged first, and only that page gets its figures. */

import type { Claim } from "../../access/types";
import { byText, sumOf } from "../../common/lists";
import { Pacer } from "../../common/pacer";
import type { GroupCoordinator } from "../../protocols/kafka/groups/coordinator";
import type { Group } from "../../protocols/kafka/groups/group";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import { NodeMethod } from "../live-nodes";
import { requireTopic } from "../messages/require";
import { badCursor } from "../paging";
import { Top } from "../top";
import { type GroupViews, stateOf } from "./group-views";
import type { ConsumerGroupListRequest, ConsumerGroupPage, ConsumerGroupSummary } from "./types";

/** It covers the coordinator's own two questions to other nodes. */
const FIGURES_MS = 6_000;

interface Ids {
  /** In order, and one more than the limit if there are that many. */
  readonly ids: string[];
  readonly total: number;
  readonly loadedShards: number;
}

/** A request on its way to another node. */
export type Claimed<Request> = Request & { readonly claim: Claim | undefined };

/** The cursor is the last id of the page before, marked so that the empty id makes one too. */
const cursorAfter = (id: string): string => `>${id}`;

export class GroupList {
  private readonly ids: NodeMethod<Claimed<ConsumerGroupListRequest>, Ids>;
  private readonly figures: NodeMethod<
    Claimed<{ ids: string[]; topic: string | undefined }>,
    ConsumerGroupSummary[]
  >;

  constructor(
    private readonly broker: Broker,
    private readonly coordinator: GroupCoordinator,
    views: GroupViews,
  ) {
    this.ids = new NodeMethod(broker, "consumers.ids", (request) => this.idsHere(request));
    const find = (id: string): Group | [] => coordinator.table.loadedStateOf(id)?.groups.get(id) ?? [];
    this.figures = new NodeMethod(
      broker,
      "consumers.figures",
      ({ ids, topic, claim }) => views.summariesOf(ids.flatMap(find), topic, Sight.of(broker.access, claim)),
      FIGURES_MS,
    );
  }

  async page(request: Claimed<ConsumerGroupListRequest>): Promise<ConsumerGroupPage> {
    const { limit, topic, claim, cursor = ">" } = request;
    if (!cursor.startsWith(">")) throw badCursor();
    if (topic !== undefined) requireTopic(this.broker.topics, topic);
    const answers = await this.ids.askAll(request);
    const sum = (field: "total" | "loadedShards"): number =>
      sumOf(answers.values(), (answer) => answer[field]);
    const ids = [...new Set([...answers.values()].flatMap((answer) => answer.ids))].sort();
    const shown = new Set(ids.slice(0, limit));
    const questions = [...answers].map(([node, answer]) => {
      return [node, { ids: answer.ids.filter((id) => shown.delete(id)), topic, claim }] as const;
    });
    const figures = await this.figures.askEach(questions);
    return {
      items: [...figures.values()].flat().sort((a, b) => byText(a.id, b.id)),
      nextCursor: ids.length > limit ? cursorAfter(ids[limit - 1] as string) : null,
      total: sum("total"),
      incomplete: sum("loadedShards") < this.coordinator.table.shards.length || figures.size < answers.size,
    };
  }

  private async idsHere({
    limit,
    cursor,
    state,
    ...request
  }: Claimed<ConsumerGroupListRequest>): Promise<Ids> {
    const sight = Sight.of(this.broker.access, request.claim);
    const search = request.search?.toLowerCase();
    const topic = request.topic === undefined ? undefined : requireTopic(this.broker.topics, request.topic);
    const after = cursor?.slice(1);
    const readsTopic = ({ offsets, hasMembers, membership }: Group): boolean =>
      !topic ||
      offsets.byTopic.has(topic.id) ||
      (hasMembers && !!membership.subscribedTopics()?.has(topic.name));

    const shards = this.coordinator.table.states();
    const pacer = new Pacer();
    const first = new Top(limit + 1, byText);
    let total = 0;

    for (const shard of shards) {
      for (const group of shard.groups.values()) {
        const { id } = group;
        if (pacer.due) await pacer.rest();
        if (search && !id.toLowerCase().includes(search)) continue;
        if ((state && stateOf(group) !== state) || !readsTopic(group) || !sight.has("group", id)) continue;
        total++;
        if (after === undefined || id > after) first.add(id);
      }
    }
    return { ids: first.items(), total, loadedShards: shards.length };
  }
}
