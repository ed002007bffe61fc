/** What a leader asks of the coordinator: changes of its ISR, and that another node take its place. */
import { giveLeadership, isIntact, isWilling, rank } from "../elections";
import { type GroupState, minIsrOf, type Nodes } from "../group-state";
import type { GroupContext } from "./context";
import type { Leader } from "./leader";

/** How long a handover waits for the writes in flight, which would else fail with an unknown outcome. */
const DRAIN_TICKS = 4;

interface Handover {
  readonly to: number;
  readonly cause: string;
}

/** Who should lead in the place of a leader that is up, if anyone. */
export function findHandover(state: GroupState, nodes: Nodes, fault?: string): Handover | undefined {
  const { leader, isr, handTo } = state;
  const self = nodes.get(leader);
  if (handTo === undefined && fault === undefined && isWilling(self)) return undefined;
  const able = isr.filter(
    (node) => node !== leader && isIntact(state, nodes, node) && !nodes.get(node)?.presence?.stopping,
  );
  const [to] = rank(state, nodes, able);
  if (to === undefined) return undefined;
  if (fault !== undefined) return { to, cause: `Node ${leader} stepped down because ${fault}` };
  if (self?.presence?.stopping) return { to, cause: `Node ${leader} is stopping` };
  if (self?.status !== "active" && isWilling(nodes.get(to)))
    return { to, cause: `Node ${leader} is being drained` };
  if (handTo === undefined || !able.includes(handTo)) return undefined;
  return { to: handTo, cause: `Node ${leader} handed over to spread the leaders` };
}

export class Succession {
  /** New writes are refused meanwhile. */
  isPausing = false;
  private pausedTicks = 0;
  private fault: string | undefined;
  private writing = false;
  private stopped = false;

  constructor(
    private readonly context: GroupContext,
    private readonly leader: Leader,
  ) {}

  /** `fault` completes "stepped down because". It leads on while no other replica is in sync. */
  resign(fault: string): void {
    this.fault ??= fault;
  }

  tick(): void {
    if (this.isPausing) this.pausedTicks++;
    this.review();
  }

  stop(): void {
    this.stopped = true;
    this.isPausing = false;
  }

  review(): void {
    const { leader, context } = this;
    const { shared } = context;
    if (!shared || this.stopped || this.writing) return;
    const { isr, durable, volatile } = leader;
    const { state } = isr;
    const handover = shared.reachable ? findHandover(state, shared.nodes, this.fault) : undefined;
    if (this.isPausing !== (handover !== undefined)) {
      this.isPausing = !this.isPausing;
      this.pausedTicks = 0;
      leader.refresh();
    }
    if (!shared.reachable || this.writing) return;

    const committed = { received: volatile.committed, held: Math.max(0, durable.committed) };
    const isDrained = leader.isQuiet || this.pausedTicks >= DRAIN_TICKS;
    const next =
      isr.proposal ??
      (handover && isDrained ? this.handOver(state, handover) : isr.nextChange(committed, context.now()));
    if (!next) return;
    isr.propose(next);
    this.writing = true;
    // Won or lost, the version has moved on, which ends the proposal. An unknown outcome is asked again.
    shared.writeGroup({ id: state.id, version: state.version, state: next }).then(
      () => {
        this.writing = false;
        if (isr.state !== state) this.review();
      },
      () => {
        this.writing = false;
      },
    );
  }

  private handOver(state: GroupState, { to, cause }: Handover): GroupState {
    const rest = state.isr.filter((node) => node !== state.leader);
    const isStopping = this.context.coordinator.nodes.get(state.leader)?.presence?.stopping;
    const leaves = (this.fault !== undefined || isStopping) && rest.length >= minIsrOf(state);
    return giveLeadership(state, { leader: to, isr: leaves ? rest : state.isr }, cause, this.context.now());
  }
}
