import { expect, test } from "vitest";
import { channelTo, nodeForFile, put, range, readyIn } from "./fixtures";
import { leaveKeepsakes } from "./keepsakes";
import { Ledger, untilProgress } from "./ledger";

const KILLS = Number(process.env.KILLS ?? 3);
const node = await nodeForFile();

async function crash() {
  await node.kill();
  await node.restart();
}

test("topology, acks in any order, dead letters and delayed messages survive kill -9", async () => {
  const check = await leaveKeepsakes(await channelTo(node));
  await crash();
  await check(node);
});

test("what was acknowledged after one crash stays so through the next", async () => {
  await (await channelTo(node)).assertQueue("twice");
  await put(await channelTo(node), "twice", range(3));
  for (const expected of ["0", "1"]) {
    const channel = await channelTo(node);
    const message = await channel.get("twice");
    expect(`${message.content}`).toBe(expected);
    channel.ack(message);
    await channel.close();
    await crash();
  }
  expect(await readyIn(await channelTo(node), "twice")).toBe(1);
});

test("kill -9 under load loses no confirmed message, on either engine", {
  timeout: 60_000 * KILLS,
}, async () => {
  const ledgers = [new Ledger("kv"), new Ledger("segment")];
  await ledgers[0].declare(node);
  await ledgers[1].declare(node, { "x-storage": "segment" });
  for (let kills = 0; ; kills++) {
    const consumers = await Promise.all(ledgers.map((ledger) => ledger.consumeThrough(node)));
    const publishers = await Promise.all(ledgers.map((ledger) => ledger.publishThrough(node)));
    await untilProgress(publishers, consumers);
    if (kills === KILLS) break;
    await crash();
  }
  await Promise.all(ledgers.map((ledger) => ledger.verify(node)));
});
