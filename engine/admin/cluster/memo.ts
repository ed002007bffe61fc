/** Each open console asks for the same passes over all groups every second. In a large cluster they share one. */
import type { Cluster } from "../../cluster/types";

const MIN_GROUPS = 1000;
/** A change of a topic may change a result, and no group's state. */
const MAX_AGE_MS = 10_000;

export class Memo {
  private readonly results = new Map<
    string,
    { fingerprint: string; time: number; value: Promise<unknown> }
  >();

  constructor(private readonly cluster: Pick<Cluster, "groups" | "nodes" | "coordinatorReachable">) {}

  /** Computes again after any change of a node or a group: every write raises a version. */
  of<Value>(name: string, compute: () => Promise<Value>): Promise<Value> {
    const { cluster, results } = this;
    let count = 0;
    let versions = 0;
    for (const { version } of cluster.groups()) {
      count++;
      versions += version;
    }
    if (count < MIN_GROUPS) return compute();
    const fingerprint = JSON.stringify([count, versions, cluster.coordinatorReachable, [...cluster.nodes]]);
    const time = performance.now();
    const earlier = results.get(name);
    if (earlier?.fingerprint === fingerprint && time - earlier.time < MAX_AGE_MS)
      return earlier.value as Promise<Value>;
    const value = compute();
    results.set(name, { fingerprint, time, value });
    return value;
  }
}
