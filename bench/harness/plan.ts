import type { PlannedCell } from "./runner";
import type { Scenario } from "./types";

export interface Selection {
  /** None means all. */
  readonly scenarios: readonly string[];
  readonly only?: readonly string[];
  readonly filter?: RegExp;
  /** Subjects that are not at hand. */
  readonly without?: readonly string[];
}

function requireKnown(kind: string, asked: readonly string[], known: readonly string[]): void {
  const unknown = asked.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new Error(`There is no ${kind} "${unknown}". Choose from: ${[...new Set(known)].join(", ")}`);
  }
}

export function planCells(all: readonly Scenario[], selection: Selection): PlannedCell[] {
  const { scenarios, only, filter, without } = selection;
  const cells = all.flatMap(({ name, cells }) =>
    cells.map((cell) => ({ id: { scenario: name, workload: cell.workload, subject: cell.subject }, cell })),
  );
  requireKnown(
    "scenario",
    scenarios,
    all.map(({ name }) => name),
  );
  requireKnown(
    "subject",
    only ?? [],
    cells.map(({ id }) => id.subject),
  );
  const plan = cells.filter(
    ({ id }) =>
      (scenarios.length === 0 || scenarios.includes(id.scenario)) &&
      !without?.includes(id.subject) &&
      (only?.includes(id.subject) ?? true) &&
      (filter?.test(id.workload) ?? true),
  );
  if (plan.length === 0) throw new Error("No cell matches. --list shows them all");
  return plan;
}
