import { expect, test } from "vitest";
import { openTestCluster } from "../testing/cluster";
import { CATALOG_GROUP } from "./group-ids";

test("a leader is confirmed by its replicas or by etcd, and not when both are silent", async () => {
  const cluster = await openTestCluster();
  const leader = cluster.node(1).cluster.stateOf(CATALOG_GROUP)?.leader as number;
  const [follower, other] = [1, 2, 3].filter((nodeId) => nodeId !== leader) as [number, number];
  const confirm = () => cluster.node(follower).cluster.confirmLeader(CATALOG_GROUP);
  await cluster.stop(other);
  expect(await confirm()).toBe(leader);

  await cluster.start(other);
  await cluster.whenWhole();
  await cluster.etcd.stop();
  await expect
    .poll(confirm, { timeout: 30_000 })
    .toBe(cluster.node(follower).cluster.stateOf(CATALOG_GROUP)?.leader);

  await cluster.stop(other);
  await expect(confirm()).rejects.toMatchObject({ code: "COORDINATOR_UNAVAILABLE" });
});
