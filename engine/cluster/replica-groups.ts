/** All the groups of one node, kept in step with the coordinator, and their links to other nodes. */
import { Controller } from "./controller";
import type { CoordinatorChange } from "./coordinator";
import { type GroupState, NO_LEADER, newGroup } from "./group-state";
import type { PeerLinks } from "./peers";
import { type GroupHost, ReplicaGroup } from "./replica-group";
import type { GroupContext } from "./replication/context";
import { FollowerLink, type LeaderFinder } from "./replication/follower-link";
import type { Leader } from "./replication/leader";
import { LeaderLinks } from "./replication/leader-links";

/** For a partition whose group this node has not heard of yet. */
const unknownGroup = (id: number): GroupState => ({
  ...newGroup({ id, replicas: [], wanted: 0, leaderEpoch: -1 }, () => undefined),
  leader: NO_LEADER,
});

export class ReplicaGroups implements LeaderFinder {
  private readonly groups = new Map<number, ReplicaGroup>();
  private readonly followerLinks = new Set<FollowerLink>();
  private readonly host: GroupHost;
  private controller: Controller | undefined;
  private closed = false;

  /** `peers` is absent on a single node. */
  constructor(
    readonly context: GroupContext,
    private readonly peers?: PeerLinks,
  ) {
    this.host = {
      ...context,
      links: peers && new LeaderLinks(peers),
      onLeading: (groupId) => this.reconsider(groupId),
    };
  }

  /** In a cluster: takes up the roles that the coordinator gives. Call `tick` every TICK_MS from then on. */
  start(): void {
    const { shared, now } = this.context;
    if (!shared) return;
    this.controller = new Controller(shared, now);
    this.peers?.accept((peer, link) => {
      const follower: FollowerLink = new FollowerLink(this.context, this, peer, link, () =>
        this.followerLinks.delete(follower),
      );
      this.followerLinks.add(follower);
      return follower;
    });
    shared.subscribe((change) => this.onChange(change));
    this.onChange({ groupIds: Array.from(shared.groups(), ({ id }) => id), nodesChanged: true });
  }

  tick(): void {
    if (this.closed) return;
    for (const group of this.groups.values()) group.tick();
    this.controller?.tick();
  }

  /** Nothing in a cluster for a group that the coordinator does not have. */
  find(id: number): ReplicaGroup | undefined {
    const known = this.groups.get(id);
    if (known || this.context.shared) return known;
    const group = new ReplicaGroup(this.host, this.stateOf(id));
    this.groups.set(id, group);
    group.leadAlone();
    return group;
  }

  all(): Iterable<ReplicaGroup> {
    return this.groups.values();
  }

  stateOf(id: number): GroupState {
    return this.groups.get(id)?.state ?? this.context.coordinator.stateOf(id) ?? unknownGroup(id);
  }

  epochOf(id: number): number {
    return this.stateOf(id).leaderEpoch;
  }

  leaderOf(id: number): Leader | undefined {
    return this.find(id)?.leader;
  }

  /** For a deleted partition. In a cluster its group goes when the coordinator's does. */
  release(id: number): void {
    if (!this.context.shared) this.groups.delete(id);
  }

  /** On a single node the writes in flight are left to end as the storage closes. */
  async close(): Promise<void> {
    if (!this.context.shared) return;
    this.closed = true;
    const closing = Array.from(this.groups.values(), (group) => group.close());
    this.host.links?.close();
    await Promise.all(closing);
  }

  private onChange(change: CoordinatorChange): void {
    if (this.closed) return;
    for (const id of change.groupIds) {
      const state = this.context.coordinator.stateOf(id);
      if (!state) {
        void this.groups.get(id)?.close();
        this.groups.delete(id);
        continue;
      }
      const group = this.groups.get(id) ?? new ReplicaGroup(this.host, state);
      this.groups.set(id, group);
      group.update(state);
      this.reconsider(id);
    }
    if (change.nodesChanged) for (const { leader } of this.groups.values()) leader?.succession.review();
    this.controller?.onChange(change);
  }

  private reconsider(groupId: number): void {
    for (const link of this.followerLinks) link.reconsider(groupId);
  }
}
