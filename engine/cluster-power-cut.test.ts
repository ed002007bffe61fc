/**
 * Cuts the power of some or all of three busy nodes, again and again, and holds the cluster to every
 * acknowledgement. The seed picks the work and the cuts; how they interleave is up to real sockets and etcd.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { BrokerError } from "./common/errors";
import { PowerCutDisk } from "./storage/testing/power-cut-disk";
import { ENGINE_NAMES } from "./storage/types";
import { temporaryFolder } from "./testing/broker";
import { openTestCluster } from "./testing/cluster";
import { startEtcd, type TestEtcd } from "./testing/etcd";
import { consume, copyOn, partitionOf, send } from "./testing/messages";
import { seeded, seeds } from "./testing/random";

const NODES = [1, 2, 3];
const CUTS_PER_SEED = 5;
const WAIT = { timeout: 30_000, interval: 50 };
const KEYS = ["a", "b", "c", "d"];
const SETTINGS = {
  plain: {},
  trimmed: { retentionBytes: 2_000 },
  compacted: { cleanupPolicy: "compact" },
  /** The only kind that is ever on `memory`. */
  volatile: {},
};
const NOT_STORED = ["LEADER_NOT_READY", "NOT_ENOUGH_REPLICAS"];

let etcd: TestEtcd;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

/** What the cluster has promised of one topic. */
const newPromises = (kind) => ({
  kind,
  /** In no order. `mayBeLost` is for `memory` records after a cut that they need not survive. */
  acknowledged: [],
  refusedValues: new Set(),
});

class Trial {
  readonly topics = new Map();
  /** Names that come and go: true or false once that was acknowledged, else unknown. */
  readonly exists = new Map();
  cluster;
  isWorking = true;
  private readonly disks = new Map();
  private skippedMs = 0;
  private nextValue = 0;
  private answers = 0;

  constructor(private readonly random) {}

  async open() {
    const broker = { now: () => Date.now() + this.skippedMs, kv: { fileBytes: 4_096 } };
    this.cluster = await openTestCluster({ etcd, size: 0, broker });
    for (const nodeId of NODES) await this.start(nodeId, temporaryFolder());
    await this.cluster.whenWhole();
    const kinds = Object.keys(SETTINGS).flatMap((kind) =>
      [kind === "volatile" ? "memory" : "kv", "segment"].map((storage) => ({ kind, storage })),
    );
    for (const { kind, storage } of kinds) {
      const name = `${kind} ${storage}`;
      const settings = { segmentBytes: 1_024, ...SETTINGS[kind] };
      await this.cluster.node(1).topics.create({ name, storage, settings });
      this.topics.set(name, newPromises(kind));
    }
  }

  /** Only a BrokerError is a fair answer to a cut. */
  async repeat(pauseMs, step) {
    while (this.isWorking) {
      const broker = this.random.pick(this.cluster.brokers);
      if (broker) await step(broker).catch((error) => expect(error).toBeInstanceOf(BrokerError));
      await sleep(this.random.below(pauseMs));
    }
  }

  async write(name) {
    const { random } = this;
    const { kind, acknowledged, refusedValues } = this.topics.get(name);
    const partition = this.cluster.brokers
      .map((broker) => broker.topics.find(name) && partitionOf(broker, name))
      .find((each) => each && each.role !== "other");
    if (!partition) return;
    const messages = Array.from({ length: 1 + random.below(3) }, () => ({
      key: random.pick(KEYS),
      value:
        kind === "compacted" && random.chance(0.3)
          ? null
          : `${this.nextValue++}`.padEnd(random.below(200), "."),
    }));
    try {
      const baseOffset = await send(partition, ...messages);
      const { engine } = partition.spans.find(({ endOffset }) => endOffset > baseOffset) ?? {};
      for (const [at, message] of messages.entries())
        acknowledged.push({ message: { ...message, offset: baseOffset + at }, engine });
      this.answers++;
    } catch (error) {
      if (!NOT_STORED.includes(error.code)) throw error;
      for (const { value } of messages) if (value) refusedValues.add(value);
    }
  }

  async change({ topics }) {
    const { random } = this;
    const [name, { kind }] = random.pick([...this.topics]);
    const isVolatile = kind === "volatile";
    const change = random.chance(0.85)
      ? { storage: random.pick(isVolatile ? ENGINE_NAMES : ["kv", "segment"]) }
      : { settings: { replicas: isVolatile ? 3 : random.pick([2, 3]) } };
    if (topics.find(name)) await topics.change(topics.find(name), change);
  }

  /** A name is given up after an edit whose outcome is unknown, since that may take effect at any time. */
  async createOrDelete({ topics }) {
    const last = [...this.exists].at(-1);
    const [name, exists] = last?.[1] === undefined ? [`brief ${this.exists.size}`, false] : last;
    if (exists && !topics.find(name)) return;
    await topics.catchUp();
    this.exists.set(name, undefined);
    if (exists) await topics.delete(topics.find(name));
    else {
      await topics.create({ name, storage: this.random.pick(ENGINE_NAMES) });
      void send(partitionOf({ topics }, name), "brief").catch(() => {});
    }
    this.exists.set(name, !exists);
  }

  async runUpkeep(broker) {
    this.skippedMs += 10_000;
    await broker.runUpkeep();
  }

  async cutPower() {
    const { random, cluster } = this;
    // Else the cut meets nodes that are still comparing and copying.
    const isWhole = random.chance(0.5);
    if (isWhole) await cluster.whenWhole();
    const answers = this.answers + random.below(40);
    await vi.waitUntil(() => this.answers >= answers, { ...WAIT, interval: 5 });
    const one = random.pick(NODES);
    const victims = random.pick([[one], [one], NODES.filter((nodeId) => nodeId !== one), NODES, NODES]);
    await new Promise((resolve) => {
      this.disks.get(victims[0]).onStep = () => random.chance(0.2) && resolve(undefined);
      setTimeout(resolve, 500);
    });

    // A node stops answering in the turn in which it is told to close. What it writes after that is not kept.
    const images = victims.map((nodeId) => {
      const image = temporaryFolder();
      this.disks.get(nodeId).writeCrashImage(image, random);
      this.disks.get(nodeId).copyLevelDb(image, random);
      return image;
    });
    await Promise.all(victims.map((nodeId) => cluster.stop(nodeId)));
    if (!isWhole || victims.length === NODES.length) {
      for (const { acknowledged } of this.topics.values())
        for (const each of acknowledged) each.mayBeLost = each.engine === "memory";
    }
    await sleep(random.below(200));
    await Promise.all(victims.map((nodeId, at) => this.start(nodeId, images[at])));
  }

  private start(nodeId, dataDir) {
    this.disks.set(nodeId, new PowerCutDisk(dataDir, this.random));
    return this.cluster.start(nodeId, { dataDir, disk: this.disks.get(nodeId) });
  }
}

async function checkPromises(cluster, name, { kind, acknowledged, refusedValues }) {
  const { partition } = await cluster.leaderOf(name);
  const stored = await consume(partition);
  const byOffset = new Map(stored.map((message) => [message.offset, message]));
  const offsets = acknowledged.map(({ message }) => message.offset);
  expect(new Set(offsets).size, `${name}: offsets given once`).toBe(offsets.length);
  expect(stored.filter(({ value }) => refusedValues.has(value))).toEqual([]);
  for (const { message, mayBeLost } of acknowledged) {
    const mayBeGone =
      mayBeLost ||
      (kind === "trimmed" && message.offset < partition.startOffset && stored.length > 0) ||
      (kind === "compacted" &&
        stored.some(({ key, offset }) => key === message.key && offset > message.offset));
    if (byOffset.has(message.offset) || !mayBeGone)
      expect(byOffset.get(message.offset), name).toEqual(message);
  }
}

/** A replica may have trimmed further than its leader, if a cut came before the others heard of it. */
async function checkCopies(cluster, name, { kind }) {
  const { broker, partition } = await cluster.leaderOf(name);
  for (const nodeId of NODES) {
    const copy = partitionOf(cluster.node(nodeId), name);
    const label = `${name} on node ${nodeId}`;
    const isHolder = partition.replicaState.replicas.includes(nodeId);
    expect(copy.endOffset, label).toBe(isHolder ? partition.endOffset : 0);
    if (!isHolder) continue;
    const from = kind === "trimmed" ? copy.startOffset : 0;
    const expected = (await copyOn(broker, name)).filter(({ offset }) => offset >= from);
    expect(await copyOn(cluster.node(nodeId), name), label).toEqual(expected);
  }
}

function checkCatalogs(cluster, exists) {
  const [first, ...others] = cluster.brokers.map(({ topics }) =>
    Array.from(topics.all(), ({ id, name, settings, storage }) => ({ id, name, settings, storage })),
  );
  expect(others).toEqual([first, first]);
  for (const [name, isThere] of exists) {
    if (isThere !== undefined) expect(first.filter((topic) => topic.name === name)).toHaveLength(+isThere);
  }
}

test.each(seeds(2))(
  `nothing acknowledged is lost at ${CUTS_PER_SEED} power cuts, and the replicas agree, seed %i`,
  { timeout: 180_000 },
  async (seed) => {
    const trial = new Trial(seeded(seed));
    await trial.open();
    const { cluster, topics } = trial;
    const work = Promise.all([
      ...[...topics.keys(), ...topics.keys()].map((name) => trial.repeat(120, () => trial.write(name))),
      trial.repeat(100, (broker) => trial.change(broker)),
      trial.repeat(200, (broker) => trial.createOrDelete(broker)),
      trial.repeat(200, (broker) => trial.runUpkeep(broker)),
    ]);
    const cuts = async () => {
      for (let left = CUTS_PER_SEED; left > 0; left--) await trial.cutPower();
    };
    await Promise.all([work, cuts().finally(() => (trial.isWorking = false))]);

    await cluster.whenWhole();
    await vi.waitFor(async () => {
      checkCatalogs(cluster, trial.exists);
      for (const broker of cluster.brokers) await trial.runUpkeep(broker);
      for (const [name, promises] of topics) await checkCopies(cluster, name, promises);
    }, WAIT);
    for (const [name, promises] of topics) await checkPromises(cluster, name, promises);
    for (const broker of cluster.brokers)
      expect(broker.storageStatus()).toMatchObject({ damage: [], failures: [] });
    expect([...cluster.expelled]).toEqual([]);
  },
);
