/** Changes of topics in a cluster: any node passes them to the catalog's leader, which decides and logs them. */
import { confirmLeader } from "../../cluster/confirm-leader";
import type { SharedCoordinator } from "../../cluster/coordinator";
import { NO_LEADER } from "../../cluster/group-state";
import type { LeaderCalls } from "../../cluster/peers";
import type { Leader } from "../../cluster/replication/leader";
import { Batcher } from "../../common/batcher";
import { BrokerError, type ErrorCode, messageOf, shuttingDown } from "../../common/errors";
import { within } from "../../common/patience";
import { SerialByKey, SharedRounds } from "../../common/serial";
import type { NewRecord } from "../../records/record";
import type { TopicRow } from "../catalog/topic-row";
import type { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { topicDeleted } from "../partition-reads";
import { rideOutFailover } from "../routing/failover";
import { type Decisions, type Ending, type TopicChanges, TopicEditor } from "../topic-editor";
import type { OwnChange, TopicPlanner } from "../topic-planner";
import type { Origin, Topic, TopicRequest } from "../types";
import { appendRecords } from "../writes/publish";
import type { CatalogFollower } from "./catalog-follower";
import { catalogPartitionOf, catalogRecord } from "./catalog-log";
import type { TopicGroups } from "./topic-groups";

/** How long the leader waits for another node to show a change. One that is slower shows it later. */
const SHOW_MS = 3_000;
const BATCHES = { items: 512, running: 4 };
/** The turn of all edits that set filters. No topic has this name. */
const CAPTURES = "";

type Edit =
  | { readonly type: "create"; readonly name: string; readonly request: TopicRequest }
  | { readonly type: "change"; readonly name: string; readonly id: number; readonly change: OwnChange }
  | { readonly type: "vanish"; readonly name: string; readonly id: number; readonly ending: Ending }
  | { readonly type: "delete"; readonly name: string; readonly id: number; readonly ifOrigin?: Origin };

interface Edited {
  readonly id: number;
  readonly offset: number;
}

/** A topic's id, or why its edit failed. */
type Outcome = number | { readonly code: ErrorCode; readonly message: string };

interface Logged {
  readonly record: NewRecord;
  readonly plannedAs: Leader | undefined;
}

function setsFilters(edit: Edit): boolean {
  const fields = edit.type === "create" ? edit.request : edit.type === "change" ? edit.change : undefined;
  return edit.name !== CAPTURES && (fields?.settings?.mqttFilters?.length ?? 0) > 0;
}

function outcomeOfFailure(error: unknown): Outcome {
  if (!(error instanceof BrokerError)) throw error;
  return { code: error.code, message: error.message };
}

const notReady = (reason: string): BrokerError =>
  new BrokerError("LEADER_NOT_READY", `Topics cannot be changed now: ${reason}`);

export class ClusterEditor implements TopicChanges, Decisions {
  private readonly editor: TopicEditor;
  private readonly partition: LocalPartition;
  /** By name, so that each edit is planned with the one before it applied. */
  private readonly turns = new SerialByKey<string>();
  private readonly showing = new SharedRounds(() => this.showEverywhere());
  /** The broker's own edits come by the thousand. Topics that vanish wait for every node, and must delay no others. */
  private readonly ownEdits = new Batcher(BATCHES, (edits: Edit[]) => this.forwardAll(edits));
  private readonly vanishings = new Batcher(BATCHES, (edits: Edit[]) => this.forwardAll(edits));
  private readonly logging = new Batcher(BATCHES, (entries: Logged[]) => this.log(entries));
  private isClosed = false;
  /** The lead in which this node has applied every record that is in its log and not awaited by an edit. */
  private caughtUpAs: Leader | undefined;

  constructor(
    private readonly host: PartitionHost,
    planner: TopicPlanner,
    private readonly follower: CatalogFollower,
    private readonly groups: TopicGroups,
    private readonly peers: LeaderCalls,
    coordinator: SharedCoordinator,
  ) {
    this.editor = new TopicEditor(host, planner, this, peers);
    this.partition = catalogPartitionOf(host);
    peers.serve("catalog.edit", async (edit: Edit): Promise<Edited> => {
      return { id: await this.decide(edit), offset: await this.whenShown() };
    });
    peers.serve("catalog.edits", async (edits: readonly Edit[]) => {
      const outcomes = await Promise.all(edits.map((edit) => this.decide(edit).catch(outcomeOfFailure)));
      return { outcomes, offset: await this.whenShown() };
    });
    peers.serve("catalog.show", (offset: number) => this.show(offset));
    peers.serve("catalog.end", async () => {
      const leader = await confirmLeader(coordinator, peers, this.partition.groupId).catch((error) => {
        throw notReady(messageOf(error));
      });
      if (leader === coordinator.nodeId && (await this.isInCharge())) return this.partition.highWatermark;
      throw notReady("the catalog has a new leader");
    });
  }

  async create(request: TopicRequest): Promise<Topic> {
    const id = await this.forward(
      { type: "create", name: request.name, request },
      request.origin && this.ownEdits,
    );
    const topic = this.host.catalog.state.topics.get(id);
    if (topic) return topic;
    throw new BrokerError(
      "TOPIC_NOT_FOUND",
      `The topic ${JSON.stringify(request.name)} was made and deleted again`,
    );
  }

  async change({ id, name }: Topic, change: OwnChange): Promise<void> {
    await this.forward({ type: "change", name, id, change }, change.cause && this.ownEdits);
  }

  async vanish({ id, name }: Topic, ending: Ending): Promise<void> {
    await this.forward({ type: "vanish", name, id, ending }, this.vanishings);
  }

  async delete({ id, name }: Topic, ifOrigin?: Origin): Promise<void> {
    await this.forward({ type: "delete", name, id, ifOrigin }, ifOrigin && this.ownEdits);
  }

  async catchUp(): Promise<void> {
    const offset = await this.askLeader<number>("catalog.end", undefined);
    if (!(await this.reach(offset, this.peers.failoverMs)))
      throw notReady("this node is catching up with them");
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.editor.close();
  }

  put(row: TopicRow): Promise<void> {
    const plannedAs = this.caughtUpAs;
    return this.groups.whileMaking(row, () =>
      this.logging.run({ record: catalogRecord(row, Date.now()), plannedAs }),
    );
  }

  remove(topic: TopicRow): Promise<void> {
    return this.logging.run({
      record: catalogRecord(topic, Date.now(), { deleted: true }),
      plannedAs: this.caughtUpAs,
    });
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
    return rideOutFailover(this.peers.failoverMs, () => this.callLeader(method, request));
  }

  private callLeader<Result>(method: string, request: unknown): Promise<Result> {
    if (this.isClosed) throw shuttingDown();
    const { leader } = this.partition.replicaState;
    if (leader === NO_LEADER) throw notReady("no node with the whole catalog is up");
    return this.peers.call<Result>(leader, method, request);
  }

  private async forward(edit: Edit, batcher?: Batcher<Edit, Outcome>): Promise<number> {
    if (batcher) {
      return rideOutFailover(this.peers.failoverMs, async () => {
        const outcome = await batcher.run(edit);
        if (typeof outcome === "number") return outcome;
        throw new BrokerError(outcome.code, outcome.message);
      });
    }
    const { id, offset } = await this.askLeader<Edited>("catalog.edit", edit);
    await this.requireReached(offset);
    return id;
  }

  /** After a refusal too, this node shows the catalog that caused it. */
  private async forwardAll(edits: readonly Edit[]): Promise<Outcome[]> {
    const { outcomes, offset } = await this.callLeader<{ outcomes: Outcome[]; offset: number }>(
      "catalog.edits",
      edits,
    );
    await this.requireReached(offset);
    return outcomes;
  }

  private async requireReached(offset: number): Promise<void> {
    if (await this.reach(offset, this.peers.failoverMs)) return;
    throw new BrokerError(
      "OUTCOME_UNKNOWN",
      "The change is made, but this node has not caught up with it yet",
    );
  }

  private decide(edit: Edit): Promise<number> {
    const make = (): Promise<number> => this.make(edit);
    return this.turns.run(edit.name, setsFilters(edit) ? () => this.turns.run(CAPTURES, make) : make);
  }

  private async make(edit: Edit): Promise<number> {
    const { editor, host } = this;
    if (!(await this.isInCharge())) {
      const cause = host.catalog.log.failure ?? host.groups.leaderOf(this.partition.groupId)?.refusal;
      throw notReady(cause?.message ?? "the catalog has a new leader");
    }
    if (edit.type === "create") return (await editor.create(edit.request)).id;
    const topic = host.catalog.state.topics.get(edit.id);
    if (!topic) throw topicDeleted(edit);
    if (edit.type === "change") await editor.change(topic, edit.change);
    else if (edit.type === "vanish") await editor.vanish(topic, edit.ending);
    else await editor.delete(topic, edit.ifOrigin);
    return edit.id;
  }

  /** Resolves with how far the catalog had come, once the other nodes show that. */
  private async whenShown(): Promise<number> {
    const [, offset] = this.host.catalog.state.applying;
    await this.showing.next();
    return offset;
  }

  private async log(entries: readonly Logged[]): Promise<undefined[]> {
    const leader = this.host.groups.leaderOf(this.partition.groupId);
    if (!leader || entries.some(({ plannedAs }) => plannedAs !== leader))
      throw notReady("the catalog has a new leader");
    try {
      const offset = await appendRecords(
        this.partition,
        entries.map(({ record }) => record),
        "http",
      );
      if (!(await this.reach(offset + entries.length, this.peers.failoverMs)))
        throw new BrokerError("OUTCOME_UNKNOWN", "The change is slow");
      return entries.map(() => undefined);
    } catch (error) {
      // The records may yet commit, so nothing more is planned until that is known.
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
