import { expect, test } from "vitest";
import { silentLogger } from "../../common/logger";
import { History } from "./history";
import { put } from "./layout";
import { clusterOn, ownEtcd } from "./testing/members";

test("etcd's old revisions go a round after they were replaced, unless it holds others' keys", async () => {
  const etcd = await ownEtcd();
  const [{ store }, neighbour] = [clusterOn(etcd), clusterOn(etcd)];
  const history = new History(store, silentLogger);
  const write = async () => (await store.swap([{ expect: {}, apply: [put("key", 1)] }])).revision;
  const read = (revision) => store.gateway.call("kv/range", { key: "AA==", revision }, { repeatable: true });

  const [first, second] = [await write(), await write()];
  await history.trim();
  await write();
  await read(first);
  await history.trim();
  await expect(read(first)).rejects.toThrow("compacted");

  await neighbour.store.swap([{ expect: {}, apply: [put("key", 1)] }]);
  await history.trim();
  await history.trim();
  await read(second);
});
