/** An index disagrees with its checksum or its log. The engine rebuilds it and tries again. */
export class IndexDamaged extends Error {}

/** What `verify` found wrong with an index. One that is missing or behind its log is not wrong. */
export interface IndexProblem {
  readonly file: string;
  readonly position?: number;
  readonly message: string;
}
