/** One group on one node: it takes the role that the group's state gives it, one role at a time. */
import { messageOf } from "../common/errors";
import { forEachConcurrently } from "../common/serial";
import { CATALOG_GROUP } from "./group-ids";
import { type GroupState, holdersOf, NO_LEADER } from "./group-state";
import type { GroupContext } from "./replication/context";
import { Follower } from "./replication/follower";
import type { Repair } from "./replication/handshake";
import { Leader } from "./replication/leader";
import type { LeaderLinks } from "./replication/leader-links";
import { Lineage } from "./replication/lineage";
import type { Replica } from "./replication/store";

const PARTITIONS_AT_ONCE = 256;

type Part = "leader" | "follower" | "idle" | "none";

export interface GroupHost extends GroupContext {
  readonly links: LeaderLinks | undefined;
  /** Requests of followers may be waiting for it. */
  onLeading(groupId: number): void;
}

export class ReplicaGroup {
  /** Set while this process leads the group and takes writes for it. */
  leader: Leader | undefined;
  lineage = new Lineage();
  /** Resolves when the role that the state asks for has begun. */
  settling: Promise<void> = Promise.resolve();
  private follower: Follower | undefined;
  private part: Part | undefined;
  private roleCount = 0;
  private recoveredEpoch = -1;
  private readonly repairs = new Map<number, Repair>();

  constructor(
    private readonly host: GroupHost,
    public state: GroupState,
  ) {}

  /** On a single node, whose start has done all that a new leader must. */
  leadAlone(): void {
    this.leader = new Leader(this.host, this.lineage, this.state);
  }

  update(state: GroupState): void {
    const part = this.partIn(state);
    const isSameRole =
      part === this.part && (part === "none" || state.leaderEpoch === this.state.leaderEpoch);
    this.state = state;
    if (isSameRole) {
      this.leader?.update(state);
      this.follower?.onStateChanged();
      return;
    }
    this.part = part;
    this.endRole();
    const { roleCount } = this;
    this.settling = this.settling
      .then(() => this.beginRole(part, () => roleCount === this.roleCount))
      .catch((error) => {
        this.host.logger.error(
          { group: state.id, error: messageOf(error) },
          "Cannot take up a replica group",
        );
        this.lineage.isSpoilt = true;
        // A leader that does nothing would keep the group from the others. But one that has not skipped the
        // lost offsets must, or a follower would copy its log and give them again.
        const canResign = part === "leader" && roleCount === this.roleCount && !this.mustRecover(this.state);
        if (canResign) this.lead().onWriteFailed();
      });
  }

  tick(): void {
    if (this.part === "idle") this.update(this.state);
    this.leader?.tick();
    this.follower?.tick();
  }

  /** Copies a partition again from `offset` on, as a follower. Resolves with whether the damage was cut out. */
  repair(replica: Replica, offset: number): Promise<boolean> {
    if (
      this.repairs.has(replica.id) ||
      // Without a role to come, nothing would ever answer.
      (this.part ?? "none") === "none" ||
      this.state.isr.every((node) => node === this.host.coordinator.nodeId)
    ) {
      return Promise.resolve(false);
    }
    return new Promise((resolve) => {
      const done = (repaired: boolean): void => {
        this.repairs.delete(replica.id);
        resolve(repaired);
      };
      this.repairs.set(replica.id, { replica, offset, done });
      this.leader?.succession.resign("it found damage in its copy");
      this.follower?.startOver();
    });
  }

  close(): Promise<void> {
    this.part = undefined;
    this.endRole();
    for (const { done } of this.repairs.values()) done(false);
    return this.settling;
  }

  private partIn(state: GroupState): Part {
    const { nodeId, incarnation } = this.host.coordinator;
    if (!holdersOf(state).includes(nodeId)) return "none";
    if (state.leader !== nodeId) return state.leader === NO_LEADER ? "idle" : "follower";
    return state.incarnations[nodeId] === incarnation && !this.awaitsCatalog(state) ? "leader" : "idle";
  }

  /** A forced election may choose a node that has yet to hear of the partitions whose offsets it must skip. */
  private awaitsCatalog(state: GroupState): boolean {
    const { coordinator, store } = this.host;
    if (!state.floor || state.id === CATALOG_GROUP || !this.mustRecover(state)) return false;
    const { isr = [], incarnations = {} } = coordinator.stateOf(CATALOG_GROUP) ?? {};
    const isInSync =
      isr.includes(coordinator.nodeId) && incarnations[coordinator.nodeId] === coordinator.incarnation;
    const [catalog] = store.partitionsOf(CATALOG_GROUP);
    return !isInSync || !store.hasCatalog(catalog?.endOffset ?? 0);
  }

  private mustRecover({ recovery }: GroupState): boolean {
    return (
      recovery?.incarnation === this.host.coordinator.incarnation && recovery.epoch > this.recoveredEpoch
    );
  }

  private endRole(): void {
    const { leader, follower } = this;
    this.roleCount++;
    this.leader = undefined;
    this.follower = undefined;
    leader?.stop();
    if (leader) this.host.store.onRoleChanged(this.state.id);
    const stopping = follower?.stop();
    this.settling = this.settling.then(() => stopping);
  }

  private async beginRole(part: Part, isCurrent: () => boolean): Promise<void> {
    const { host } = this;
    if (this.state.partition && !this.lineage.knowsCommitted) await this.inheritPartition();
    if (!isCurrent()) return;
    if (part === "follower") {
      this.follower = new Follower(host, host.links as LeaderLinks, this.lineage, this.state, this.repairs);
    } else if (part === "leader") {
      await this.skipLostOffsets();
      if (isCurrent()) this.lead();
    } else if (part === "none") {
      this.lineage = new Lineage();
      for (const { done } of this.repairs.values()) done(false);
      const partitions = [...host.store.partitionsOf(this.state.id)];
      await forEachConcurrently(partitions, PARTITIONS_AT_ONCE, async (replica) => {
        if (replica.groupId === this.state.id) await host.store.discard(replica);
      });
    }
  }

  /** It may just have left a shared group, whose changes may be under way, unsynced or not known to be committed. */
  private async inheritPartition(): Promise<void> {
    const { store } = this.host;
    for (const replica of store.partitionsOf(this.state.id)) {
      await store.whenUnchanging(replica);
      if (replica.endOffset > 0) this.lineage.changed.set(replica.id, replica);
    }
  }

  private lead(): Leader {
    const leader = new Leader(this.host, this.lineage, this.state);
    this.leader = leader;
    if (this.repairs.size > 0) leader.succession.resign("it found damage in its copy");
    leader.succession.review();
    this.host.store.onRoleChanged(this.state.id);
    this.host.onLeading(this.state.id);
    return leader;
  }

  /** A new leader goes on above the offsets that it has cut off or, after a restart or by force, may lack. */
  private async skipLostOffsets(): Promise<void> {
    const { store } = this.host;
    const { id, recovery, floor } = this.state;
    const recovers = this.mustRecover(this.state);
    // It is no longer what any other replica knew it to be.
    if (recovers) this.lineage.settled = undefined;
    const ceiling = store.ceilingOf(id);
    const replicas = recovers ? store.partitionsOf(id) : this.lineage.changed.values();
    await forEachConcurrently([...replicas], PARTITIONS_AT_ONCE, async (replica) => {
      const { activeEngine, createdAt, endOffset } = replica;
      if (replica.isDeleted || replica.groupId !== id) return;
      const offset = Math.max(
        store.floorOf(replica),
        recovers && activeEngine === "memory" ? ceiling : 0,
        recovers && floor && createdAt <= floor.time ? floor.offset : 0,
      );
      if (offset <= endOffset) return;
      this.lineage.changed.set(replica.id, replica);
      const isEmpty = replica.startOffset === endOffset;
      await (isEmpty ? store.dropHead(replica, offset) : store.advance(replica, offset, activeEngine));
    });
    if (recovers && recovery) this.recoveredEpoch = recovery.epoch;
  }
}
