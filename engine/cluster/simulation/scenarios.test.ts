/** Failures that seeds once found, as stories: a seed tells another tale after any change of the code. */
import { expect, test } from "vitest";
import { forceElection } from "../elections";
import { CATALOG_GROUP, FIRST_ID } from "../group-ids";
import { changeGroup, NO_LEADER } from "../group-state";
import { lastBatchUpTo } from "../replication/log-match";
import { findUnrest } from "./checks/convergence";
import { heal, until } from "./checks/healing";
import { batchesOf, syncedImagesOn } from "./checks/holdings";
import { FAULTS } from "./drivers/faults";
import { run } from "./run";

const KEY = { topicId: FIRST_ID, index: 0 };

/** Three nodes and one partition. The oracle watches the story, and the cluster must heal after it. */
function scenario(name, { engine, replicas, flush = "always" }, story) {
  test(name, () =>
    run(0, async (stage) => {
      const { world, topics, clients } = stage;
      const sleep = (ms) => world.scheduler.outside.sleep(ms);
      const when = (what, isSo) => until(world, () => !isSo() && `not yet: ${what}`, 1);
      const copyOn = (machine) => machine.process.store.find(KEY);
      const state = () => copyOn(world.members.find(({ process }) => process)).replicaState;
      const leader = () => world.machines.get(state().leader);
      const write = () => clients.produce(leader().process, copyOn(leader()));
      const create = async (topic) => {
        await topics.create({ flush, partitions: 1, replicas, ...topic });
        await sleep(2_000);
      };

      for (let count = 0; count < 3; count++) world.addMachine();
      topics.foundCluster(replicas);
      await until(world, () => findUnrest(world));
      await create({ engine });
      expect(await write()).toBeUndefined();
      const [first, second, third] = state().replicas.map((node) => world.machines.get(node));
      const tools = { sleep, when, copyOn, state, write, create };
      await story({ ...stage, ...tools, first, second, third });
      await heal(stage);
    }),
  );
}

/** The node's own catalog fails just before the next call of `method`. */
function failCatalogAt({ process }, method) {
  const { catalog } = process.host;
  const save = catalog[method].bind(catalog);
  catalog[method] = (...args) => {
    catalog.log.fail();
    save(...args);
  };
}

function restart(machine) {
  machine.crash();
  machine.start();
}

scenario(
  "a node that is elected by force skips the lost offsets of topics that it has yet to hear of",
  { engine: "kv", replicas: 1 },
  async ({ world, first, state, copyOn, sleep, when }) => {
    const { id } = state();
    const mend = FAULTS.cutFromPeers(world, first);
    first.wipe();
    first.start();
    await when("offline", () => first.process && world.etcd.groups.get(id).leader === NO_LEADER);
    const offline = world.etcd.groups.get(id);
    const forced = forceElection(offline, world.etcd.nodes, first.nodeId, world.scheduler.nowMs);
    world.etcd.writeGroup({ id, version: offline.version, state: forced });
    await sleep(1_000);
    mend();
    await when("leading", () => copyOn(first)?.role === "leader");
    expect(copyOn(first).endOffset).toBe(2 ** 40);
  },
);

scenario(
  "a follower whose own catalog has failed confirms nothing that depends on it",
  { engine: "memory", replicas: 2 },
  async ({ topics, second, state, write, sleep }) => {
    failCatalogAt(second, "saveSpans");
    topics.switchEngine("kv");
    await sleep(2_000);
    await write();
    await sleep(6_000);
    expect(state().isr).not.toContain(second.nodeId);
    restart(second);
  },
);

scenario(
  "a node that could not store a new topic does not claim to know all topics",
  { engine: "kv", replicas: 3 },
  async ({ world, create }) => {
    const { leader } = world.etcd.groups.get(CATALOG_GROUP);
    const follower = world.members.find(({ nodeId }) => nodeId !== leader);
    // That is after it has confirmed the record.
    failCatalogAt(follower, "saveApplying");
    await create({ engine: "segment" });
    expect(follower.process.store.hasCatalog(2)).toBe(false);
    restart(follower);
  },
);

scenario(
  "a leader whose write failed does not rejoin on the strength of that batch",
  { engine: "segment", replicas: 2 },
  async ({ first, second, copyOn, state, write, sleep }) => {
    const writing = write();
    copyOn(first).progress.fail();
    expect(await writing).toMatchObject({ code: "STORAGE_FAILED" });
    await sleep(5_000);
    expect(state()).toMatchObject({ leader: second.nodeId, isr: [second.nodeId] });
    restart(first);
  },
);

scenario(
  "a leader steps down when it meets a log that failed under another's write",
  { engine: "kv", replicas: 2 },
  async ({ first, second, copyOn, state, write, when }) => {
    copyOn(first).progress.fail();
    expect(await write()).toMatchObject({ code: "STORAGE_FAILED" });
    await when("handed over", () => state().leader === second.nodeId);
    restart(first);
  },
);

scenario(
  "what a follower had not synced in a shared group does not count as held after a split",
  { engine: "kv", replicas: 2 },
  async ({ world, topics, second, copyOn, state, write, sleep, when }) => {
    topics.switchEngine("segment");
    await sleep(2_000);
    const { endOffset, progress } = copyOn(second);
    const writing = write();
    second.process.storage.stalledUntilMs = world.scheduler.nowMs + 500;
    await when("received", () => copyOn(second).endOffset > endOffset);
    progress.fail();
    await writing;
    topics.changeReplicas(2);
    await sleep(5_000);
    expect(state().id).toBe(FIRST_ID);
    expect(state().isr).not.toContain(second.nodeId);
    restart(second);
  },
);

scenario(
  "a restarted replica that is elected before its refill does not use memory offsets again",
  { engine: "memory", replicas: 3 },
  async ({ topics, first, second, third, copyOn, state, sleep, when }) => {
    topics.switchEngine("kv");
    await sleep(2_000);
    const { endOffset } = copyOn(first);
    third.crash();
    await when("one is out", () => state().isr.length === 2);
    restart(second);
    await when("cut back", () => copyOn(second).endOffset === 0);
    first.crash();
    third.start();
    await when("elected", () => copyOn(second).role === "leader");
    expect(copyOn(second).endOffset).toBeGreaterThanOrEqual(endOffset);
    first.start();
  },
);

scenario(
  "a leaving node keeps the catalog while it holds any other group",
  { engine: "kv", replicas: 1 },
  async ({ world, operator, first, sleep }) => {
    const { etcd } = world;
    // No other node takes its replica meanwhile.
    for (const node of etcd.nodes.values()) etcd.writeNode(node.id, { ...node, status: "draining" });
    etcd.writeNode(first.nodeId, { ...etcd.nodes.get(first.nodeId), status: "leaving" });
    await sleep(3_000);
    expect(etcd.groups.get(CATALOG_GROUP).isr).toContain(first.nodeId);
    operator.activateAll();
  },
);

scenario(
  "the search for an epoch steps over a damaged batch, unless that could be the answer",
  { engine: "kv", replicas: 2 },
  async ({ first, copyOn, write }) => {
    for (let count = 0; count < 8; count++) await write();
    const copy = copyOn(first);
    const batches = batchesOf(copy);
    for (const batch of batches.slice(1)) {
      batch.isDamaged = true;
      expect(await lastBatchUpTo(copy, -1)).toBeUndefined();
      batch.isDamaged = false;
    }
    batches.at(-1).isDamaged = true;
    await expect(lastBatchUpTo(copy, 0)).rejects.toMatchObject({ code: "DATA_DAMAGED" });
    batches.at(-1).isDamaged = false;
  },
);

scenario(
  "followers do not take a write for committed that the leader's own disk failed",
  { engine: "segment", replicas: 3 },
  async ({ first, second, copyOn, write, sleep }) => {
    const { endOffset } = copyOn(first);
    first.process.coordinator.writeGroup = () => new Promise(() => {});
    const writing = write();
    copyOn(first).progress.fail();
    await writing;
    await sleep(2_000);
    expect(copyOn(second).endOffset).toBeGreaterThan(endOffset);
    expect(copyOn(second).highWatermark).toBe(endOffset);
    restart(first);
  },
);

scenario(
  "a leader that cannot sync what it inherits never claims its predecessor's high watermark",
  { engine: "kv", replicas: 2, flush: "interval" },
  async ({ first, second, copyOn, state, write, sleep, when }) => {
    await write();
    copyOn(second).progress.fail();
    first.crash();
    await when("elected", () => state().leader === second.nodeId);
    await sleep(1_000);
    expect(copyOn(second).role).toBe("starting");
    restart(second);
    first.start();
  },
);

scenario(
  "a memory topic takes no write that a crash could forget together with the topic",
  { engine: "memory", replicas: 1 },
  async ({ clients, topics, first, sleep, when }) => {
    const { process } = first;
    const { log } = process.host.catalog;
    // It shows the new topic, and its own catalog never syncs it.
    log.work = () => {};
    await topics.create({ engine: "memory", partitions: 1 });
    const key = { topicId: FIRST_ID + 2, index: 0 };
    await when("shown", () => process.store.find(key));
    void clients.produce(process, process.store.find(key));
    await sleep(1_000);
    expect(process.store.find(key).endOffset).toBe(0);
    restart(first);
  },
);

scenario(
  "a replica that cuts what its leader has compacted away does not give those offsets again",
  { engine: "kv", replicas: 3 },
  async ({ oracle, first, second, third, copyOn, state, when }) => {
    const { endOffset, activeLog } = copyOn(first);
    for (const batch of oracle.audit(copyOn(first))) oracle.ledgerOf(copyOn(first)).release(batch);
    await activeLog.rewrite(0, endOffset, () => undefined);
    third.crash();
    await when("one is out", () => state().isr.length === 2);
    restart(second);
    await when("cut back", () => copyOn(second).endOffset === 0);
    first.crash();
    await when("synced", () => copyOn(second).progress.synced === copyOn(second).progress.appended);
    restart(second);
    third.start();
    await when("elected", () => copyOn(second).role === "leader");
    expect(copyOn(second).endOffset).toBe(endOffset);
    first.start();
  },
);

scenario(
  "a restarted leader that cannot skip the lost offsets lets no follower take over from it",
  { engine: "memory", replicas: 2 },
  async ({ world, first, second, copyOn, sleep }) => {
    for (const machine of [first, second]) machine.crash();
    await sleep(3_000);
    first.start();
    first.process.store.dropHead = first.process.store.advance = () => Promise.reject(new Error("disk"));
    second.start();
    await sleep(8_000);
    expect(world.etcd.groups.get(copyOn(first).groupId).isr).toEqual([first.nodeId]);
    restart(first);
  },
);

scenario(
  "a leader matches a follower's log that ends at its damaged batch, if a later batch has that epoch",
  { engine: "kv", replicas: 2 },
  async ({ first, second, copyOn, state, write, when }) => {
    second.crash();
    await write();
    batchesOf(copyOn(first))[0].isDamaged = true;
    second.start();
    await when(
      "in sync",
      () => state().incarnations[second.nodeId] === second.process.coordinator.incarnation,
    );
  },
);

scenario(
  "a partition's own group waits for a cut that its shared group had begun",
  { engine: "kv", replicas: 2 },
  async ({ world, topics, first, second, copyOn, state, sleep, when }) => {
    const { process } = second;
    const mend = world.network.cut((from, to) => from === first.nodeId && to === second.nodeId);
    void first.process.host.groups
      .leaderOf(state().id)
      .raiseCeiling(1)
      .catch(() => {});
    await when("dropped", () => state().isr.length === 1);
    // As behind a long compaction.
    void process.host.upkeep.run(FIRST_ID, () => sleep(12_000));
    void process.store.truncate(copyOn(second), 0);
    topics.changeReplicas(2);
    await when("split", () => state().id === FIRST_ID);
    mend();
    await sleep(14_000);
  },
);

scenario(
  "under flush: interval, a follower syncs a batch that steps over used offsets before it confirms it",
  { engine: "kv", replicas: 2, flush: "interval" },
  async ({ first, second, copyOn, state, write, when }) => {
    second.crash();
    await when("dropped", () => state().isr.length === 1);
    await first.process.store.advance(copyOn(first), 5_000, "kv");
    await write();
    second.start();
    await when("in sync", () => state().isr.length === 2);
    expect(syncedImagesOn(second, copyOn(second)).at(-1).endOffset).toBeGreaterThan(5_000);
  },
);

scenario(
  "a deletion that overtakes a refill reaches the refilled batches too",
  { engine: "memory", replicas: 2 },
  async ({ oracle, topics, first, second, copyOn, write, sleep, when }) => {
    const { endOffset } = copyOn(first);
    topics.switchEngine("segment");
    await sleep(2_000);
    await write();
    second.crash();
    await write();
    const [batch] = oracle.audit(copyOn(first));
    oracle.ledgerOf(copyOn(first)).release(batch);
    second.start();
    // The copy of the later span keeps the partition behind.
    const { activeLog } = copyOn(first);
    const read = activeLog.read.bind(activeLog);
    activeLog.read = (...range) => sleep(500).then(() => read(...range));
    await when("refilled", () => copyOn(second).startOffset === 0);
    await copyOn(first).deleteBefore(endOffset);
    await sleep(2_000);
    expect(copyOn(second).startOffset).toBe(endOffset);
  },
);

scenario(
  "followers that are dropped while level return to an idle group",
  { engine: "kv", replicas: 3 },
  async ({ world, first, state, sleep }) => {
    await sleep(1_000);
    const { id, version } = state();
    world.etcd.writeGroup({ id, version, state: changeGroup(state(), { isr: [first.nodeId] }) });
    await sleep(1_000);
    expect(state().isr).toHaveLength(3);
  },
);

scenario(
  "a repeated batch that commits late does not lower the high watermark of a restarted leader",
  { engine: "kv", replicas: 1 },
  async ({ first, copyOn, write, when }) => {
    await write();
    const { endOffset } = copyOn(first);
    restart(first);
    await when("leading", () => copyOn(first).role === "leader");
    first.process.store.commit(copyOn(first), endOffset - 1);
    expect(copyOn(first).highWatermark).toBe(endOffset);
  },
);
