import { expect, test } from "vitest";
import { ENGINE_NAMES } from "../../engine/storage/types";
import { kcat } from "../kafka/clients/kcat";
import { type ClusterNode, eventually } from "../support/cluster";
import { clusterForTest, SLOW } from "./fixtures";
import { letLead, partitionsOf, readAll, readEveryReplica, whenWhole } from "./replicas";

const TRIMMED = ENGINE_NAMES.map((engine) => `trimmed-${engine}`);
const COMPACTED = ENGINE_NAMES.map((engine) => `compacted-${engine}`);
const TOPICS = [...TRIMMED, ...COMPACTED];
const ROUND = 3000;
const KEYS = 10;
const MIB = 2 ** 20;

const recordAt = (offset: number) => ({
  offset,
  key: `key-${offset % KEYS}`,
  value: `${offset}${"-".repeat(1000)}`,
});
const recordsFrom = (start: number, end: number) =>
  Array.from({ length: end - start }, (_, i) => recordAt(start + i));

async function writeRound(node: ClusterNode, round: number): Promise<void> {
  const lines = recordsFrom(round * ROUND, (round + 1) * ROUND).map(({ key, value }) => `${key}:${value}`);
  const options = ["-K:", "-X", "enable.idempotence=true", "-X", "batch.num.messages=100"];
  await Promise.all(TOPICS.map((topic) => kcat(node, ["-P", "-t", topic, ...options], lines)));
}

/** Resolves once retention and compaction have both removed part of the round. */
function whenTidied(node: ClusterNode, round: number): Promise<void> {
  return eventually(async () => {
    const copy = await readAll(node, TOPICS);
    for (const topic of TOPICS)
      expect(copy.get(`${topic}/0`)?.[0].offset, topic).toBeGreaterThan(round * ROUND);
  });
}

test("retention and compaction go on after a failover, and reach a replica that was away", SLOW, async () => {
  const cluster = await clusterForTest();
  const [first, second] = cluster.nodes;
  for (const storage of ENGINE_NAMES) {
    const shared = { storage, replicas: 3, segmentBytes: MIB };
    await first.api("POST", "/topics", { name: `trimmed-${storage}`, retentionBytes: MIB, ...shared });
    await first.api("POST", "/topics", { name: `compacted-${storage}`, cleanupPolicy: "compact", ...shared });
  }
  await whenWhole(cluster, TOPICS);
  await letLead(cluster, first, TOPICS);
  await writeRound(first, 0);
  await whenTidied(first, 0);

  await first.kill();
  await writeRound(second, 1);
  await whenTidied(second, 1);
  const starts = (await partitionsOf(second, TRIMMED)).map(({ startOffset }) => startOffset);
  await first.restart();

  const end = 2 * ROUND;
  for (const [nodeId, copy] of await readEveryReplica(cluster, TOPICS)) {
    for (const topic of TOPICS) {
      const records = copy.get(`${topic}/0`) ?? [];
      const where = `${topic} on node ${nodeId}`;
      expect(records, where).toEqual(records.map(({ offset }) => recordAt(offset)));
      expect(records.slice(-KEYS), where).toEqual(recordsFrom(end - KEYS, end));
    }
    for (const [index, topic] of TRIMMED.entries()) {
      const records = copy.get(`${topic}/0`) ?? [];
      // What retention has removed never comes back, and what it keeps has no hole.
      expect(records[0].offset, `${topic} on node ${nodeId}`).toBeGreaterThanOrEqual(starts[index]);
      expect(records).toHaveLength(end - records[0].offset);
    }
  }
  for (const node of cluster.nodes) {
    await letLead(cluster, node, TOPICS);
    await whenTidied(node, 1);
  }
});
