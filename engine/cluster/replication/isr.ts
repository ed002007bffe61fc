/**
 * A leader's view of its followers in one epoch: how far commits may go, and what the ISR should become.
 * Synchronous, with no I/O. Followers are told apart by incarnation, so a restarted one is another follower.
 */
import { isIntact } from "../elections";
import { changeGroup, type GroupState, holdersOf, minIsrOf, type Nodes } from "../group-state";
import type { PeerIdentity } from "../peers";

export interface Watermarks {
  /** In memory, which is enough for a `memory` batch. */
  readonly received: number;
  readonly held: number;
}

interface Progress extends PeerIdentity {
  received: number;
  held: number;
  /** Of the group's state, as it has seen it. An older one may yet tell it to discard its copy. */
  version: number;
  /** The leader's sequence when it last had caught up, and the ticks since. */
  goal: number;
  lagTicks: number;
  /** It holds commits back before it is proposed, or under steady load it would never be level. */
  joining: boolean;
}

const FROZEN: Watermarks = { received: -1, held: -1 };

export class Isr {
  /**
   * A write whose outcome is not known. It may land at any time until the stored version moves on, so the
   * followers that it adds count already, and those that it removes count still.
   */
  proposal: GroupState | undefined;
  private readonly followers = new Map<number, Progress>();
  private members: Progress[] = [];

  constructor(
    public state: GroupState,
    private readonly maxLagTicks: number,
    private readonly nodes: Nodes,
  ) {
    this.recount();
  }

  /** One that has not been heard from in this epoch holds both down. */
  get watermarks(): Watermarks {
    if (this.state.isr.length < minIsrOf(this.state)) return FROZEN;
    let received = Number.POSITIVE_INFINITY;
    let held = Number.POSITIVE_INFINITY;
    for (const follower of this.followers.values()) {
      if (!follower.joining && !this.members.includes(follower)) continue;
      received = Math.min(received, follower.received);
      held = Math.min(held, follower.held);
    }
    return { received, held };
  }

  update(state: GroupState): void {
    if (state.version <= this.state.version) return;
    this.state = state;
    this.proposal = undefined;
    this.recount();
  }

  propose(state: GroupState): void {
    this.proposal = state;
    this.recount();
  }

  /** Whether it may be elected now, or once the proposal lands. */
  isTrusted(nodeId: number): boolean {
    return nodeId in this.state.incarnations || nodeId in (this.proposal?.incarnations ?? {});
  }

  lagTicksOf({ incarnation }: PeerIdentity): number | undefined {
    return this.followers.get(incarnation)?.lagTicks;
  }

  /** Returns whether the follower is waiting to be proposed. */
  onAck(peer: PeerIdentity, received: number, held: number, version: number): boolean {
    if (received < 0) return false;
    const follower = this.progressOf(peer);
    follower.received = received;
    follower.held = held;
    follower.version = version;
    this.admitIfPrompt(follower);
    return follower.joining;
  }

  /** Its next session starts from nothing, since it may cut its log first. */
  onSessionEnded({ incarnation }: PeerIdentity): void {
    const follower = this.followers.get(incarnation);
    if (!follower) return;
    if (this.members.includes(follower)) Object.assign(follower, FROZEN);
    else this.followers.delete(incarnation);
  }

  tick(sequence: number): void {
    for (const follower of this.followers.values()) {
      if (follower.held >= follower.goal) {
        // In an idle group no ack comes to do it.
        this.admitIfPrompt(follower);
        follower.goal = sequence;
        follower.lagTicks = 0;
      } else if (++follower.lagTicks > this.maxLagTicks / 2) follower.joining = false;
    }
  }

  /** The change of the ISR that is due, if any. To join, a follower must hold all that is committed, and know this state. */
  nextChange(committed: Watermarks, time: number): GroupState | undefined {
    const { state } = this;
    const lagging = this.members.filter(({ lagTicks }) => lagTicks > this.maxLagTicks);
    if (lagging.length > 0) {
      const isr = state.isr.filter((node) => !lagging.some(({ nodeId }) => nodeId === node));
      const cause = lagging.map(({ nodeId }) => `Node ${nodeId} fell behind the leader`).join(". ");
      return changeGroup(state, { isr }, { kind: "shrink", cause, time });
    }

    const level: Progress[] = [];
    for (const follower of this.followers.values()) {
      if (!follower.joining) continue;
      const isLevel = follower.received >= committed.received && follower.held >= committed.held;
      if (!this.isWelcome(follower)) follower.joining = false;
      else if (isLevel && follower.version >= state.version) level.push(follower);
    }
    if (level.length === 0 || !isIntact(state, this.nodes, state.leader)) return undefined;
    const change = {
      isr: [...new Set([...state.isr, ...level.map(({ nodeId }) => nodeId)])],
      incarnations: Object.fromEntries(level.map(({ nodeId, incarnation }) => [nodeId, incarnation])),
    };
    const cause = level.map(({ nodeId }) => `Node ${nodeId} caught up`).join(". ");
    return changeGroup(state, change, { kind: "expand", cause, time });
  }

  private admitIfPrompt(follower: Progress): void {
    const isPrompt = follower.held >= follower.goal && follower.lagTicks <= this.maxLagTicks / 4;
    if (isPrompt && !this.members.includes(follower) && this.isWelcome(follower)) follower.joining = true;
  }

  private isWelcome({ nodeId, incarnation }: PeerIdentity): boolean {
    const presence = this.nodes.get(nodeId)?.presence;
    return (
      presence?.incarnation === incarnation && !presence.stopping && holdersOf(this.state).includes(nodeId)
    );
  }

  private progressOf({ nodeId, incarnation }: PeerIdentity): Progress {
    let follower = this.followers.get(incarnation);
    if (!follower) {
      follower = {
        nodeId,
        incarnation,
        received: -1,
        held: -1,
        version: -1,
        goal: 0,
        lagTicks: 0,
        joining: false,
      };
      this.followers.set(incarnation, follower);
    }
    return follower;
  }

  private recount(): void {
    const { state, proposal } = this;
    const members = new Set<Progress>();
    for (const { isr, incarnations } of proposal ? [state, proposal] : [state]) {
      for (const nodeId of isr) {
        if (nodeId === state.leader) continue;
        members.add(this.progressOf({ nodeId, incarnation: incarnations[nodeId] as number }));
      }
    }
    for (const follower of this.members) {
      if (!members.has(follower) && follower.received < 0) this.followers.delete(follower.incarnation);
    }
    this.members = [...members];
    for (const follower of members) follower.joining = false;
    for (const follower of this.followers.values()) this.admitIfPrompt(follower);
  }
}
