/** Runs cells in order. A fixture starts for the first cell that needs it and stops after the last. */
import { Scope, TimeoutError } from "./scope";
import type { Cell, CellId, Fixture, Measurement, Result, Settings } from "./types";

const FIXTURE_TIMEOUT_MS = 180_000;
const CELL_SLACK_MS = 30_000;

export interface PlannedCell {
  readonly id: CellId;
  readonly cell: Cell;
}

interface OpenFixture {
  readonly scope: Scope;
  readonly value: Promise<unknown>;
}

const labelOf = ({ scenario, workload, subject }: CellId): string =>
  `${scenario} ${workload} ${subject}`.replace(/[^A-Za-z0-9]+/g, "-");

function openFixture({ id, cell }: PlannedCell, settings: Settings): OpenFixture {
  const scope = new Scope();
  const timer = setTimeout(() => scope.fail(new TimeoutError(FIXTURE_TIMEOUT_MS)), FIXTURE_TIMEOUT_MS);
  const value = scope.race(cell.fixture({ scope, settings, label: `${labelOf(id)}-setup` }));
  return { scope, value: value.finally(() => clearTimeout(timer)) };
}

async function runCell(planned: PlannedCell, fixture: OpenFixture, settings: Settings): Promise<Measurement> {
  const { id, cell } = planned;
  const value = await fixture.value;
  const timeoutMs = CELL_SLACK_MS + (cell.extraTimeMs ?? 0) + 2000 * settings.seconds * settings.runs;
  try {
    return await fixture.scope.within(timeoutMs, (scope) =>
      cell.run(value, { scope, settings, label: labelOf(id) }),
    );
  } catch (error) {
    // A server's death says more than the broken connection that it caused.
    fixture.scope.signal.throwIfAborted();
    if (error instanceof TimeoutError) fixture.scope.fail(error);
    throw error;
  }
}

export async function runCells(
  plan: readonly PlannedCell[],
  settings: Settings,
  onResult: (result: Result) => void,
): Promise<void> {
  const fixtures = new Map<Fixture<unknown>, OpenFixture>();
  for (const [position, planned] of plan.entries()) {
    const key = planned.cell.fixture;
    const fixture = fixtures.get(key) ?? openFixture(planned, settings);
    fixtures.set(key, fixture);
    const outcome = await runCell(planned, fixture, settings).catch((error: unknown) => ({
      error: error instanceof Error ? error.message : String(error),
    }));
    onResult({ ...planned.id, ...outcome });

    // A fixture that died or hung starts afresh. One that never started fails its other cells at once.
    const started = await fixture.value.then(
      () => true,
      () => false,
    );
    const needed = plan.slice(position + 1).some(({ cell }) => cell.fixture === key);
    if (!started || !needed || fixture.scope.signal.aborted) {
      await fixture.scope.close();
      if (started) fixtures.delete(key);
    }
  }
}
