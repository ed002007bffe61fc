/**
 * Plans that even out leaders and replicas, with no I/O. Each changes a group only where that makes the
 * counts more even, or gives a group its preferred leader for free, so a second run changes nothing.
 */
import type { GroupState } from "../../cluster/group-state";
import { Pacer } from "../../common/pacer";

class Loads {
  private readonly counts = new Map<number, number>();

  of(node: number): number {
    return this.counts.get(node) ?? 0;
  }

  add(node: number, count = 1): void {
    this.counts.set(node, this.of(node) + count);
  }

  shift(from: number, to: number): void {
    this.add(from, -1);
    this.add(to);
  }

  /** The first among equals. */
  lightest(nodes: readonly number[]): number | undefined {
    return nodes.length > 0 ? nodes.reduce((a, b) => (this.of(b) < this.of(a) ? b : a)) : undefined;
  }

  /** The last among equals, which is the least preferred. */
  heaviest(nodes: readonly number[]): number {
    return nodes.reduce((a, b) => (this.of(b) >= this.of(a) ? b : a));
  }
}

/** Runs each step over all the items, in turn, until none changes anything. */
async function settle<Item>(items: readonly Item[], ...steps: ((item: Item) => boolean)[]): Promise<void> {
  const pacer = new Pacer();
  for (let changed = true; changed; ) {
    changed = false;
    for (const step of steps) {
      for (const item of items) {
        if (pacer.due) await pacer.rest();
        if (step(item)) changed = true;
      }
    }
  }
}

/** By group id, the new leader of each group that should have another. `groups` have live leaders. */
export async function planLeaders(
  groups: readonly GroupState[],
  working: readonly number[],
): Promise<Map<number, number>> {
  const loads = new Loads();
  const plans = groups.map((state) => {
    const candidates = (state.target ?? state.replicas).filter(
      (node) => state.isr.includes(node) && working.includes(node),
    );
    const leader = candidates.includes(state.leader) ? state.leader : (candidates[0] ?? state.leader);
    loads.add(leader);
    return { state, candidates, leader };
  });
  const hand = (plan: (typeof plans)[number], node: number | undefined, minGap: number): boolean => {
    if (node === undefined || loads.of(plan.leader) - loads.of(node) < minGap) return false;
    loads.shift(plan.leader, node);
    plan.leader = node;
    return true;
  };
  await settle(
    plans,
    (plan) => hand(plan, plan.candidates[0], 1),
    (plan) => hand(plan, loads.lightest(plan.candidates), 2),
  );
  return new Map(plans.flatMap(({ state, leader }) => (leader === state.leader ? [] : [[state.id, leader]])));
}

/** By group id, the new replicas of each group that should move. The others only add to the counts. */
export async function planReplicas(
  groups: readonly GroupState[],
  working: readonly number[],
): Promise<Map<number, number[]>> {
  const loads = new Loads();
  for (const state of groups) for (const node of state.target ?? state.replicas) loads.add(node);
  const plans = groups
    .filter(
      ({ target, replicas, isr }) => !target && replicas.every((n) => working.includes(n) && isr.includes(n)),
    )
    .map((state) => ({ state, replicas: [...state.replicas] }));

  await settle(plans, ({ replicas }) => {
    const from = loads.heaviest(replicas);
    const to = loads.lightest(working.filter((node) => !replicas.includes(node)));
    if (to === undefined || loads.of(from) - loads.of(to) < 2) return false;
    loads.shift(from, to);
    replicas[replicas.indexOf(from)] = to;
    return true;
  });
  const moved = plans.filter(({ state, replicas }) =>
    replicas.some((node) => !state.replicas.includes(node)),
  );
  return new Map(moved.map(({ state, replicas }) => [state.id, replicas]));
}
