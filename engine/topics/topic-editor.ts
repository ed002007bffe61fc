/** Decides changes of topics: on a single node, or on the one that leads a cluster's catalog. */
import { groupSlotOf } from "../cluster/group-ids";
import type { PeerCalls } from "../cluster/peers";
import type { Batcher } from "../common/batcher";
import { shuttingDown } from "../common/errors";
import { SerialByKey } from "../common/serial";
import { type Definition, defineTopic } from "./catalog/definition";
import { RETURN_OFFSET_ID, returnOffsetIn, returnOffsetRow } from "./catalog/return-offset";
import { TopicRow } from "./catalog/topic-row";
import { type Proposal, pollObjections } from "./objections";
import type { PartitionHost } from "./partition-host";
import { topicDeleted } from "./partition-reads";
import type { OwnChange, TopicPlanner } from "./topic-planner";
import type { Origin, Topic, TopicRequest, Topics } from "./types";

/** What one topic adds to the two copies of the catalog. */
const TOPIC_RECORD_BYTES = 512;

/** How a topic that is to vanish ends, and an offset that it has never reached. */
export interface Ending {
  readonly endOffset: number;
  readonly usedUpTo: number;
}

export type TopicChanges = Pick<Topics, "create" | "delete" | "catchUp"> & {
  change(topic: Topic, change: OwnChange): Promise<void>;
  /** Deletes the topic unless some node objects. */
  vanish(topic: Topic, ending: Ending): Promise<void>;
  close(): Promise<void>;
};

/** Where decisions go. Each resolves when this node shows it. */
export interface Decisions {
  put(row: TopicRow): Promise<void>;
  remove(topic: TopicRow): Promise<void>;
}

export class TopicEditor implements TopicChanges {
  /** By topic id: changes and deletion take turns. */
  private readonly turns = new SerialByKey<number>();
  private readonly objections: Batcher<Proposal, boolean>;

  constructor(
    private readonly host: PartitionHost,
    private readonly planner: TopicPlanner,
    private readonly decisions: Decisions,
    calls: PeerCalls,
  ) {
    this.objections = pollObjections(calls, host.coordinator.nodes);
  }

  async create(request: TopicRequest): Promise<Topic> {
    const { coordinator, storage } = this.host;
    const { name } = request;
    const draft = this.planner.planTopic(request);
    this.assertWritable();
    storage.diskGuard.admit(TOPIC_RECORD_BYTES);
    const definition = defineTopic({
      ...draft,
      runs: [[0, draft.partitionCount, draft.placement.engine]],
      firstOffset: draft.origin?.kind === "mqtt" ? returnOffsetIn(this.host.catalog.state) : 0,
    });
    const allocated = coordinator.allocateIds(draft.partitionCount);
    // A single node shows the topic before this call returns.
    const id = typeof allocated === "number" ? allocated : await allocated;
    const row = new TopicRow(id, name, storage.context.now(), groupSlotOf(name), definition);
    await this.decisions.put(row);
    return row;
  }

  change(handle: Topic, change: OwnChange): Promise<void> {
    return this.inTurn(handle, async (topic) => {
      const draft = this.planner.planChange(topic, change);
      const runs = [...topic.definition.runs];
      const added = draft.partitionCount - topic.partitionCount;
      if (added > 0) {
        const allocated = this.host.coordinator.allocateIds(added);
        // On a single node nothing may come between a plan and its effect, or two topics could take one filter.
        const firstId = typeof allocated === "number" ? allocated : await allocated;
        runs.push([firstId - topic.id, added, draft.placement.engine]);
      }
      const definition = defineTopic({ ...draft, runs });
      if (!change.cause || !definition.json.equals(topic.definition.json))
        await this.redefine(topic, definition);
    });
  }

  vanish(handle: Topic, { endOffset, usedUpTo }: Ending): Promise<void> {
    return this.inTurn(handle, async (topic) => {
      const { id: topicId, definition } = topic;
      // The first round spares the catalog two changes for each topic that someone refers to.
      if (!definition.mayVanish || (await this.objections.run({ topicId, endOffset }))) return;
      await this.raiseReturnOffset(usedUpTo);
      // In a cluster, another node may have led the catalog during any of these waits.
      if (topic.deleted || topic.definition !== definition) return;
      await this.redefine(topic, defineTopic({ ...definition, vanishing: true }));
      const isWanted = await this.objections.run({ topicId, endOffset });
      if (topic.deleted || !topic.definition.vanishing) return;
      if (isWanted) await this.redefine(topic, defineTopic({ ...definition, vanishing: false }));
      else await this.decisions.remove(topic);
    });
  }

  delete(handle: Topic, ifOrigin?: Origin): Promise<void> {
    return this.inTurn(handle, async (topic) => {
      if (!ifOrigin || topic.origin === ifOrigin) await this.decisions.remove(topic);
    });
  }

  /** The node that decides is never behind. */
  async catchUp(): Promise<void> {}

  close(): Promise<void> {
    return this.turns.idle();
  }

  private redefine({ id, name, createdAt, groupSlot }: TopicRow, definition: Definition): Promise<void> {
    return this.decisions.put(new TopicRow(id, name, createdAt, groupSlot, definition));
  }

  private raiseReturnOffset(offset: number): Promise<void> {
    return this.turns.run(RETURN_OFFSET_ID, async () => {
      const { catalog, storage } = this.host;
      if (offset > returnOffsetIn(catalog.state))
        await this.decisions.put(returnOffsetRow(offset, storage.context.now()));
    });
  }

  private inTurn(handle: Topic, task: (topic: TopicRow) => Promise<void>): Promise<void> {
    return this.turns.run(handle.id, async () => {
      if (handle.deleted) throw topicDeleted(handle);
      this.assertWritable();
      await task(handle as TopicRow);
    });
  }

  private assertWritable(): void {
    if (this.host.appender.closed) throw shuttingDown();
    if (this.host.catalog.log.failure) throw this.host.catalog.log.failure;
  }
}
