import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PowerCutDisk } from "../../../storage/testing/power-cut-disk";
import { temporaryFolder } from "../../../testing/broker";
import { seeded, seeds } from "../../../testing/random";
import { RestartableNode } from "./testing/restartable-node";
import { committedValues, offsetOf } from "./testing/transactional-client";

const CUTS_PER_SEED = 8;
const TOPICS = { t: "segment", u: "kv" };

test.each(seeds(2))(
  "a power cut leaves each transaction whole or absent, and every answered commit, seed %i",
  async (seed) => {
    const random = seeded(seed);
    const root = temporaryFolder();
    const dataDir = join(root, "live");
    mkdirSync(dataDir);
    const disk = new PowerCutDisk(dataDir, seeded(seed + 1));
    const node = await new RestartableNode().start({ dataDir, disk });
    for (const [name, storage] of Object.entries(TOPICS)) await node.broker.topics.create({ name, storage });
    const producer = await node.producer();

    const asked = [];
    let answered = 0;
    const cuts = [];
    let steps = 0;
    // Reservoir sampling, so that every step is as likely to be a cut as any other.
    disk.onStep = () => {
      const slot = steps < CUTS_PER_SEED ? steps : random.below(steps + 1);
      steps++;
      if (slot >= CUTS_PER_SEED) return;
      const image = join(root, `${slot}`);
      rmSync(image, { recursive: true, force: true });
      mkdirSync(image);
      disk.writeCrashImage(image, random);
      cuts[slot] = { image, asked: [...asked], answered };
    };
    for (let value = 0; value < 6; value++) {
      for (const name of Object.keys(TOPICS)) expect(await producer.send(name, `${value}`)).toBe(0);
      expect(await producer.sendOffset(value)).toBe(0);
      const commits = random.chance(0.7);
      if (commits) asked.push(`${value}`);
      expect(await producer.end(commits)).toBe(0);
      answered = asked.length;
    }
    disk.onStep = () => {};
    await node.stop();

    expect(cuts).toHaveLength(CUTS_PER_SEED);
    for (const cut of cuts) {
      const after = await new RestartableNode().start({ dataDir: cut.image });
      await after.producer();
      const values = await committedValues(after.client, "t");
      expect(values).toEqual(cut.asked.slice(0, Math.max(cut.answered, values.length)));
      expect(await committedValues(after.client, "u")).toEqual(values);
      expect(await offsetOf(after.client)).toBe(Number(values.at(-1) ?? -1));
      for (const name of Object.keys(TOPICS))
        expect(after.partition(name).lastStableOffset).toBe(after.partition(name).endOffset);
      await after.stop();
    }
  },
);
