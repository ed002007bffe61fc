/** Cuts the power under a busy node, starts a node on what is left, and holds it to every acknowledgement. */
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openBroker } from "./broker";
import { PowerCutDisk } from "./storage/testing/power-cut-disk";
import { TEST_DEFAULTS, temporaryFolder } from "./testing/broker";
import { appendBatch, batchOf, consume, partitionOf, send } from "./testing/messages";
import { seeded, seeds } from "./testing/random";

const CUTS_PER_SEED = 25;
const ROUNDS = 24;
const RETAINED_BYTES = 2_000;
const KEYS = ["a", "b", "c", "d"];
const SETTINGS = {
  plain: {},
  trimmed: { retentionBytes: RETAINED_BYTES },
  compacted: { cleanupPolicy: "compact", tombstoneRetentionMs: 0 },
};

/** What the node has been asked, and what it has promised. */
const newPromises = (kind, engine) => ({
  kind,
  engine,
  created: false,
  deleting: false,
  deleted: false,
  /** In the order sent. `offset` is set by the acknowledgement. */
  batches: [],
});

async function runWorkload(dataDir, random, disk, topics) {
  let time = 1_000_000;
  const broker = await openBroker({
    ...TEST_DEFAULTS,
    dataDir,
    disk,
    now: () => time,
    kv: { fileBytes: 2_048 },
  });
  const inFlight = [];
  let nextValue = 0;

  function create(kind, storage) {
    const name = `${kind}-${Object.keys(topics).length}`;
    topics[name] = newPromises(kind, storage);
    const settings = { segmentBytes: 1_024, ...SETTINGS[kind] };
    inFlight.push(
      broker.topics.create({ name, storage, settings }).then(() => (topics[name].created = true)),
    );
  }

  function write(name) {
    const topic = topics[name];
    const messages = Array.from({ length: 1 + random.below(3) }, () => ({
      key: random.pick(KEYS),
      value:
        topic.kind === "compacted" && random.chance(0.3)
          ? null
          : `${nextValue++}`.padEnd(random.below(400), "."),
    }));
    const previous = topic.batches.at(-1);
    const options = { producerId: 5, producerEpoch: 0, baseSequence: previous?.nextSequence ?? 0 };
    const sent = {
      messages,
      options,
      nextSequence: options.baseSequence + messages.length,
      offset: undefined,
    };
    topic.batches.push(sent);
    const acknowledged = appendBatch(partitionOf(broker, name), batchOf(messages, options));
    inFlight.push(
      acknowledged.then(
        (offset) => (sent.offset = offset),
        (error) => expect(topic.deleting, error.message).toBe(true),
      ),
    );
  }

  for (const kind of Object.keys(SETTINGS)) for (const engine of ["kv", "segment"]) create(kind, engine);
  create("plain", "memory");
  for (let round = 0; round < ROUNDS; round++) {
    const live = Object.keys(topics).filter((name) => !topics[name].deleting);
    for (let left = 1 + random.below(8); left > 0; left--) write(random.pick(live));
    const name = random.pick(live);
    if (random.chance(0.25) && topics[name].engine !== "memory") {
      inFlight.push(
        broker.topics.change(broker.topics.find(name), { storage: random.pick(["kv", "segment"]) }),
      );
      write(name);
    } else if (random.chance(0.1)) {
      topics[name].deleting = true;
      inFlight.push(broker.topics.delete(broker.topics.find(name)).then(() => (topics[name].deleted = true)));
      create(topics[name].kind, topics[name].engine);
    }
    if (random.chance(0.3)) {
      time += 10_000;
      inFlight.push(broker.runUpkeep());
    }
    await (random.chance(0.5) ? Promise.all(inFlight) : inFlight.at(-1));
  }
  await Promise.all(inFlight);
  await broker.close();
}

async function checkTopic(partition, { kind, engine, batches }) {
  const acknowledged = batches.filter(({ offset }) => offset !== undefined);
  const acknowledgedEnd = Math.max(
    0,
    ...acknowledged.map(({ offset, messages }) => offset + messages.length),
  );
  expect(partition.endOffset).toBeGreaterThanOrEqual(acknowledgedEnd);
  const stored = await consume(partition);
  if (engine === "memory") {
    expect(stored).toEqual([]);
    expect(await send(partition, "next")).toBeGreaterThanOrEqual(acknowledgedEnd);
    return;
  }

  // What is left is a prefix of what was sent, in whole batches.
  const sent = batches.flatMap(({ messages }) => messages).map((message, offset) => ({ ...message, offset }));
  const prefix = sent.slice(0, partition.endOffset);
  expect([0, ...batches.map(({ nextSequence }) => nextSequence)]).toContain(partition.endOffset);
  if (kind === "compacted") {
    const latestOf = (messages) =>
      KEYS.map((key) => messages.findLast((each) => each.key === key)?.value ?? null);
    expect(stored).toEqual(stored.map(({ offset }) => sent[offset]));
    expect(latestOf(stored)).toEqual(latestOf(prefix));
  } else {
    expect(stored).toEqual(prefix.slice(partition.startOffset));
    if (partition.startOffset > 0)
      expect([kind, partition.sizeBytes >= RETAINED_BYTES]).toEqual(["trimmed", true]);
  }

  // The producer sends its last stored batch again, and the next: neither is stored twice or refused.
  const last = batches.findIndex(({ nextSequence }) => nextSequence === partition.endOffset);
  for (const { messages, options } of batches.slice(Math.max(0, last), last + 2)) {
    expect(await appendBatch(partition, batchOf(messages, options))).toBe(options.baseSequence);
  }
}

async function checkImage({ dataDir, topics }) {
  const broker = await openBroker({
    ...TEST_DEFAULTS,
    dataDir,
    now: () => 1_000_000,
    disk: new PowerCutDisk(dataDir, seeded(0)),
  });
  // On a slow machine retention would move a start between the read and its check.
  await broker.topics.upkeep.stop();
  try {
    for (const [name, promises] of Object.entries(topics)) {
      if (!broker.topics.find(name)) {
        const wasPromised =
          promises.created ||
          promises.batches.some(({ offset }) => offset !== undefined && promises.engine !== "memory");
        expect(wasPromised && !promises.deleting, `${name} is gone`).toBe(false);
        continue;
      }
      expect(promises.deleted, `${name} is back`).toBe(false);
      await checkTopic(partitionOf(broker, name), promises);
    }
    expect(broker.storageStatus()).toMatchObject({ damage: [], failures: [] });
  } finally {
    await broker.close();
  }
}

async function cutPower(seed, skipsSync?) {
  const random = seeded(seed);
  const root = temporaryFolder();
  const dataDir = join(root, "live");
  mkdirSync(dataDir);
  const disk = new PowerCutDisk(dataDir, seeded(seed + 1));
  if (skipsSync) disk.skipsSync = skipsSync;
  const topics = {};
  const images = [];
  let steps = 0;
  // Reservoir sampling, so that every step is as likely to be a cut as any other.
  disk.onStep = () => {
    const slot = steps < CUTS_PER_SEED ? steps : random.below(steps + 1);
    steps++;
    if (slot >= CUTS_PER_SEED) return;
    const image = join(root, String(slot));
    rmSync(image, { recursive: true, force: true });
    mkdirSync(image);
    disk.writeCrashImage(image, random);
    disk.copyLevelDb(image, random);
    images[slot] = { dataDir: image, topics: structuredClone(topics) };
  };
  await runWorkload(dataDir, seeded(seed + 2), disk, topics);
  expect(images).toHaveLength(CUTS_PER_SEED);
  for (const image of images) await checkImage(image);
}

test.each(seeds(40))(`nothing acknowledged is lost at ${CUTS_PER_SEED} power cuts, seed %i`, (seed) =>
  cutPower(seed),
);

test.each([
  ["the shared log", (kind, path) => kind === "file" && path.includes("/kv/")],
  ["segment files", (kind, path) => kind === "file" && path.includes("/segments/")],
  ["the catalog", (kind, path) => kind === "file" && path.includes("/catalog/")],
  ["folders", (kind, path) => kind === "folder" && path.includes("/segments/")],
])("the check fails when the syncs of %s are taken out", async (_, skipsSync) => {
  await expect(cutPower(0, skipsSync)).rejects.toThrow(/expected|damaged|catalog/);
});
