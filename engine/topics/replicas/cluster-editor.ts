/** Changes of topics in a cluster: any node passes them to the catalog's leader, which decides and logs them. */
import { NO_LEADER } from "../../cluster/group-state";
import type { PeerCalls } from "../../cluster/peers";
import type { Leader } from "../../cluster/replication/leader";
import { BrokerError } from "../../common/errors";
import { SerialByKey, SharedRounds } from "../../common/serial";
import type { NewRecord } from "../../records/record";
import type { TopicRow } from "../catalog/topic-row";
import type { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { topicDeleted } from "../partition-reads";
import { FAILOVER_MS, rideOutFailover } from "../routing/failover";
import { type Decisions, type TopicChanges, TopicEditor } from "../topic-editor";
import type { TopicPlanner } from "../topic-planner";
import type { Topic, TopicChange, TopicRequest } from "../types";
import { appendRecords } from "../writes/publish";
import type { CatalogFollower } from "./catalog-follower";
import { catalogPartitionOf, catalogRecord } from "./catalog-log";
import type { TopicGroups } from "./topic-groups";

/** How long the leader waits for another node to show a change. One that is slower shows it later. */
const SHOW_MS = 3_000;

type Edit =
  | { readonly type: "create"; readonly name: string; readonly request: TopicRequest }
  | { readonly type: "change"; readonly name: string; readonly id: number; readonly change: TopicChange }
  | { readonly type: "delete"; readonly name: string; readonly id: number };

interface Edited {
  readonly id: number;
  readonly offset: number;
}

const notReady = (reason: string): BrokerError =>
  new BrokerError("LEADER_NOT_READY", `Topics cannot be changed now: ${reason}`);

export class ClusterEditor implements TopicChanges, Decisions {
  private readonly editor: TopicEditor;
  private readonly partition: LocalPartition;
  /** By name, so that each edit is planned with the one before it applied. */
  private readonly turns = new SerialByKey<string>();
  private readonly showing = new SharedRounds(() => this.showEverywhere());
  /** The lead in which this node has applied every record that is in its log and not awaited by an edit. */
  private caughtUpAs: Leader | undefined;

  constructor(
    private readonly host: PartitionHost,
    planner: TopicPlanner,
    private readonly follower: CatalogFollower,
    private readonly groups: TopicGroups,
    private readonly peers: PeerCalls,
  ) {
    this.editor = new TopicEditor(host, planner, this);
    this.partition = catalogPartitionOf(host);
    peers.serve("catalog.edit", (edit: Edit) => this.decide(edit));
    peers.serve("catalog.show", (offset: number) => this.show(offset));
    peers.serve("catalog.end", async () => {
      if (await this.isInCharge()) return this.partition.highWatermark;
      throw notReady("the catalog has a new leader");
    });
  }

  async create(request: TopicRequest): Promise<Topic> {
    const id = await this.forward({ type: "create", name: request.name, request });
    const topic = this.host.catalog.state.topics.get(id);
    if (topic) return topic;
    throw new BrokerError(
      "TOPIC_NOT_FOUND",
      `The topic ${JSON.stringify(request.name)} was made and deleted again`,
    );
  }

  async change({ id, name }: Topic, change: TopicChange): Promise<void> {
    await this.forward({ type: "change", name, id, change });
  }

  async delete({ id, name }: Topic): Promise<void> {
    await this.forward({ type: "delete", name, id });
  }

  async catchUp(): Promise<void> {
    const offset = await this.askLeader<number>("catalog.end", undefined);
    if (!(await this.reach(offset, FAILOVER_MS))) throw notReady("this node is catching up with them");
  }

  close(): Promise<void> {
    return this.editor.close();
  }

  put(row: TopicRow): Promise<void> {
    const leader = this.caughtUpAs;
    return this.groups.whileMaking(row, () => this.log(catalogRecord(row, Date.now()), leader));
  }

  remove(topic: TopicRow): Promise<void> {
    return this.log(catalogRecord(topic, Date.now(), { deleted: true }), this.caughtUpAs);
  }

  /** Whether this node leads the catalog, and shows all of it. */
  async isInCharge(): Promise<boolean> {
    const { partition } = this;
    const leader = this.host.groups.leaderOf(partition.groupId);
    const { failure } = this.host.catalog.log;
    if (failure) leader?.onWriteFailed();
    if (!leader || leader.refusal || failure) return false;
    if (leader !== this.caughtUpAs) {
      await this.reach(partition.endOffset, SHOW_MS);
      // An edit that was planned earlier may have logged its record meanwhile, and failed.
      if (this.follower.has(partition.endOffset)) this.caughtUpAs = leader;
    }
    return leader === this.caughtUpAs && leader.isEstablished;
  }

  private askLeader<Result>(method: string, request: unknown): Promise<Result> {
    return rideOutFailover(() => {
      const { leader } = this.partition.replicaState;
      if (leader === NO_LEADER) throw notReady("no node with the whole catalog is up");
      return this.peers.call<Result>(leader, method, request);
    });
  }

  private async forward(edit: Edit): Promise<number> {
    const { id, offset } = await this.askLeader<Edited>("catalog.edit", edit);
    if (await this.reach(offset, FAILOVER_MS)) return id;
    throw new BrokerError(
      "OUTCOME_UNKNOWN",
      "The change is made, but this node has not caught up with it yet",
    );
  }

  private async decide(edit: Edit): Promise<Edited> {
    const { editor, host } = this;
    const id = await this.turns.run(edit.name, async () => {
      if (!(await this.isInCharge())) {
        const cause = host.catalog.log.failure ?? host.groups.leaderOf(this.partition.groupId)?.refusal;
        throw notReady(cause?.message ?? "the catalog has a new leader");
      }
      if (edit.type === "create") return (await editor.create(edit.request)).id;
      const topic = host.catalog.state.topics.get(edit.id);
      if (!topic) throw topicDeleted(edit);
      await (edit.type === "change" ? editor.change(topic, edit.change) : editor.delete(topic));
      return edit.id;
    });
    const [, offset] = host.catalog.state.applying;
    await this.showing.next();
    return { id, offset };
  }

  private async log(record: NewRecord, plannedAs: Leader | undefined): Promise<void> {
    const leader = this.host.groups.leaderOf(this.partition.groupId);
    if (!leader || leader !== plannedAs) throw notReady("the catalog has a new leader");
    try {
      const offset = await appendRecords(this.partition, [record], "http");
      if (!(await this.reach(offset + 1, FAILOVER_MS)))
        throw new BrokerError("OUTCOME_UNKNOWN", "The change is slow");
    } catch (error) {
      // The record may yet commit, so nothing more is planned until that is known.
      this.caughtUpAs = undefined;
      throw error;
    }
  }

  private async showEverywhere(): Promise<void> {
    const [, offset] = this.host.catalog.state.applying;
    const calls = this.partition.replicaState.isr.map((node) =>
      this.peers.call(node, "catalog.show", offset, SHOW_MS),
    );
    await Promise.allSettled(calls);
  }

  private async show(offset: number): Promise<void> {
    const shown = this.follower
      .whenReached(offset)
      .then(() => Promise.all(this.follower.effects))
      .then(() => this.groups.whenUsable());
    await within(SHOW_MS, shown);
  }

  private async reach(offset: number, timeoutMs: number): Promise<boolean> {
    return this.follower.has(offset) || within(timeoutMs, this.follower.whenReached(offset));
  }
}

function within(timeoutMs: number, waiting: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, timeoutMs, false).unref();
    void waiting.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
