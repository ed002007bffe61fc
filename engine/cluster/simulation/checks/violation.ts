/** A broken promise of the cluster, as opposed to a bug that throws. */
export class Violation extends Error {
  override readonly name = "Violation";
}
