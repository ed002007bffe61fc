/** Whether a figure levels off. */

export interface Level {
  /** Of the run's second and last third. The first is for filling up. */
  readonly before: number;
  readonly after: number;
  readonly grows: boolean;
}

const TOLERATED_GROWTH = 0.05;

/** The lowest tenth: garbage, backlogs and files that await collection come and go above it, and a leak lifts it. */
const floorOf = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 10)] ?? Number.NaN;

/** `slack` is growth too small to tell from noise. */
export function levelOf(values: readonly number[], slack: number): Level {
  const third = Math.floor(values.length / 3);
  const before = floorOf(values.slice(third, 2 * third));
  const after = floorOf(values.slice(2 * third));
  return { before, after, grows: after > before * (1 + TOLERATED_GROWTH) + slack };
}
