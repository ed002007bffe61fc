import { expect, onTestFinished, test } from "vitest";
import { eventually, startCluster } from "../support/cluster";

const ROWS = 30_000;

test("ids are stored once while their owner is paused, and an export outlasts a killed leader", async () => {
  const cluster = await startCluster({ sessionSeconds: 4 });
  onTestFinished(() => cluster.stop());
  const topic = { name: "t", partitions: 3, dedupWindowMs: 600_000 };
  await cluster.node(2).api("POST", "/topics", topic);
  await cluster.whenInSync("t");
  const owner = await cluster.leaderOf("t");
  const [first, second] = cluster.nodes.filter((node) => node !== owner);

  const ids = Array.from({ length: ROWS }, (_, n) => `${n}`);
  const rows = ids.map((id) => JSON.stringify({ id, key: id, value: id.padEnd(500) })).join("\n");
  const importRows = async (node) =>
    (await fetch(`${node.httpUrl}/api/v1/topics/t/import`, { method: "POST", body: rows })).json();
  expect(await importRows(first)).toEqual({ count: ROWS, duplicates: 0 });

  // What the paused node was sent lies in its sockets, and reaches it after its successor has stored the same.
  owner.pause();
  const late = ["a", "b", "c"];
  const publish = (node, partition, id) =>
    node.request("POST", "/topics/t/messages", { partition, messages: [{ id, value: id }] });
  const [view, ...doubts] = await Promise.all([
    second.api("GET", "/topics/t"),
    ...late.map((id, partition) => publish(first, partition, id)),
  ]);
  expect(view).toMatchObject({ health: "offline" });
  expect(view.partitions[0]).toMatchObject({ available: false, endOffset: null });
  for (const doubt of doubts) expect(doubt).toMatchObject({ status: 504, body: { code: "OUTCOME_UNKNOWN" } });
  for (const [at, id] of late.entries()) {
    await eventually(async () => expect((await publish(second, (at + 1) % 3, id)).status).toBe(200));
  }
  owner.resume();
  await eventually(async () => {
    if (!owner.running) await owner.restart();
    await owner.api("GET", "/ready");
    const { health } = await first.api("GET", "/topics/t");
    expect(health).toBe("healthy");
  });
  expect(await importRows(owner)).toEqual({ count: 0, duplicates: ROWS });

  const leader = await cluster.leaderOf("t", 1, first);
  const asked = cluster.nodes.find((node) => node !== leader);
  const download = await fetch(`${asked.httpUrl}/api/v1/topics/t/export`);
  await leader.kill();
  const lines = (await download.text()).trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).value.trimEnd()).sort()).toEqual([...ids, ...late].sort());
}, 120_000);
