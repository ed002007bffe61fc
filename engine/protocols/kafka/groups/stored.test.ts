import { expect, onTestFinished, test } from "vitest";
import { openTestBroker } from "../../../testing/broker";
import { TopicPatterns } from "./consumer/topic-patterns";
import { restoreShard } from "./restore-shard";

const fields = (text) => Buffer.from(`\u0001${text}`);

async function restore(entriesOf) {
  const { topics } = await openTestBroker();
  const { id } = await topics.create({ name: "t", partitions: 2 });
  const written = [];
  const writer = { write: (changes) => written.push(...changes) };
  const shard = await restoreShard(new Map(entriesOf(id)), writer, topics, new TopicPatterns(topics));
  onTestFinished(() => shard.close());
  return { groups: shard.groups, topicId: id, written };
}

// These are bytes that nodes hold. Add a version, and never change them.
test("entries of version 1 load, and need no rewriting", async () => {
  const client = '"instanceId":null,"clientId":"c","clientHost":"h","rebalanceTimeoutMs":300000';
  const { groups, topicId, written } = await restore((id) => [
    [
      "ga:",
      fields(
        '{"type":"classic","emptySince":0,"generation":3,"protocolType":"consumer","protocolName":"range","leaderId":"x","isStable":true}',
      ),
    ],
    [
      "m2:a:x",
      fields(
        `{${client},"sessionTimeoutMs":45000,"protocols":[["range","AAAAAAABAAF0"]],"assignment":"AAAAAAABAAF0AAAAAQAAAAE="}`,
      ),
    ],
    [`o${id}:1:a:`, Buffer.from("01401c000000000000408f400000000000000000000000000000000002c3a9", "hex")],
    ["gb", fields('{"type":"consumer","emptySince":0,"generation":5}')],
    [
      "m1:by",
      fields(
        `{${client},"rackId":null,"assignor":null,"topicNames":["t"],"topicPattern":"","epochs":[5,4,1],"target":[[${id},[0,1]]],"assigned":[[${id},[0,1]]],"revoking":[]}`,
      ),
    ],
  ]);
  const shown = [...groups.values()].map(({ id, membership }) => [
    id,
    membership.state,
    membership.generation,
    membership.summaries(),
  ]);
  expect(shown).toMatchObject([
    ["a:", "Stable", 3, [{ memberId: "x", assignment: [{ topic: "t", partitions: [1] }] }]],
    ["b", "Stable", 5, [{ memberId: "y", assignment: [{ topic: "t", partitions: [0, 1] }] }]],
  ]);
  expect(groups.get("a:").offsets.get(topicId, 1)).toEqual({
    offset: 7,
    committedAt: 1000,
    expiresAt: 0,
    leaderEpoch: 2,
    metadata: "é",
  });
  expect(written).toEqual([]);
});

test("an entry of a later version stops the load, instead of being misread", async () => {
  await expect(restore(() => [["ga", Buffer.from("\u0002{}")]])).rejects.toThrow(/newer release/);
});
