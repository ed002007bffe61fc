/** A node's following of one group in one epoch: one session after another, for as long as it takes. */
import { changeGroup, type GroupState, minIsrOf } from "../group-state";
import { type GroupContext, TICK_MS } from "./context";
import type { Repair } from "./handshake";
import type { LeaderLinks } from "./leader-links";
import type { Lineage } from "./lineage";
import { Session } from "./session";

const MAX_PAUSE_TICKS = 10_000 / TICK_MS;

export class Follower {
  private session: Session | undefined;
  private stopped = false;
  private waitTicks = 0;
  private faults = 0;
  private stepping: Promise<void> | undefined;

  constructor(
    private readonly context: GroupContext,
    private readonly links: LeaderLinks,
    private readonly lineage: Lineage,
    private readonly state: GroupState,
    /** By partition id. It outlives the role. */
    private readonly repairs: Map<number, Repair>,
  ) {
    this.tick();
  }

  tick(): void {
    if (!this.stepping && !this.stopped && --this.waitTicks <= 0) {
      this.stepping = this.follow().finally(() => {
        this.stepping = undefined;
      });
    }
  }

  /** The leader admits it to the ISR only once it has seen the group's latest state. */
  onStateChanged(): void {
    this.session?.onAckDue();
  }

  /** Repairs are made in a handshake. */
  startOver(): void {
    this.session?.end();
  }

  /** Resolves when no change of its is under way. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.session?.end();
    await this.session?.finished;
  }

  private async follow(): Promise<void> {
    const { context, state } = this;
    const repairs = [...this.repairs.values()];
    if (repairs.length > 0) await this.leaveIsr();
    if (this.stopped) return;
    const link = this.links.to(state.leader, state.incarnations[state.leader] as number);
    const session = new Session(context, this.lineage, state, link, repairs);
    this.session = session;
    await session.finished;
    if (session.fault === undefined || this.stopped) return;
    // The first is most often the leader's word of a new epoch, which this node is about to hear of.
    if (++this.faults === 2 || this.faults % 30 === 0) {
      const fields = { group: state.id, leader: state.leader, reason: session.fault };
      context.logger.warn(fields, "Cannot follow a leader, and will try again");
    }
    this.waitTicks = Math.min(MAX_PAUSE_TICKS, 2 ** (this.faults - 1));
  }

  /** Unless that would stop writes. The leader has the last word on whether the log may be cut. */
  private async leaveIsr(): Promise<void> {
    const { shared, coordinator, now } = this.context;
    const { nodeId } = coordinator;
    const current = coordinator.stateOf(this.state.id);
    if (!current?.isr.includes(nodeId) || current.leader === nodeId) return;
    const isr = current.isr.filter((node) => node !== nodeId);
    if (isr.length < minIsrOf(current)) return;
    const cause = `Node ${nodeId} found damage in its copy, and copies it again`;
    const state = changeGroup(current, { isr }, { kind: "shrink", cause, time: now() });
    await shared?.writeGroup({ id: current.id, version: current.version, state }).catch(() => false);
  }
}
