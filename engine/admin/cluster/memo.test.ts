import { expect, test } from "vitest";
import { Memo } from "./memo";
import { groupOn } from "./testing/groups";

test("a large cluster's result is shared until a group, a node or etcd changes", async () => {
  const groups = Array.from({ length: 1_000 }, (_, id) => groupOn(id, [1]));
  const cluster = { groups: () => groups, nodes: new Map(), coordinatorReachable: true };
  const memo = new Memo(cluster);
  let passes = 0;
  const ask = () => memo.of("pass", async () => ++passes);

  const changes = [
    () => groups.push(groupOn(1_000, [1])),
    () => groups.splice(0, 1, groupOn(0, [1], { version: 7 })),
    () => cluster.nodes.set(2, { id: 2, status: "active" }),
    () => cluster.nodes.set(2, { id: 2, status: "draining" }),
    () => Object.assign(cluster, { coordinatorReachable: false }),
  ];
  for (const [index, change] of changes.entries()) {
    change();
    expect(await Promise.all([ask(), ask()])).toEqual([index + 1, index + 1]);
  }
});
