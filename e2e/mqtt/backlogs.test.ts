import { randomUUID } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { forEachConcurrently } from "../../engine/common/serial";
import { connect, numbered, persistent, startSharedNode, writeOverHttp } from "./fixtures";

const node = await startSharedNode();

async function copiesInLog(text: string): Promise<number> {
  const folder = join(node.dataDir, "kv");
  let copies = 0;
  for (const name of await readdir(folder))
    copies += (await readFile(join(folder, name), "latin1")).split(text).length - 1;
  return copies;
}

test("a message for 1,000 offline sessions is logged once, whoever wrote it", {
  timeout: 180_000,
}, async () => {
  await forEachConcurrently(numbered(1_000), 50, async (id) => {
    const device = await (await connect(node, persistent(`fleet ${id}`))).subscribe("firmware", { qos: 2 });
    await device.client.endAsync();
  });
  // A smaller message is written again for every 256 sessions, which costs less than naming them.
  const payloads = numbered(3).map(() => randomUUID().padEnd(20_000, "."));
  const { client } = await connect(node);
  await client.publishAsync("firmware", payloads[0], { qos: 1 });
  await client.publishAsync("firmware", payloads[1], { qos: 2 });
  await writeOverHttp(node, "firmware", [{ value: payloads[2] }]);

  const queued = async () =>
    (await node.api("GET", "/mqtt/sessions?search=fleet&limit=1000")).items.map(({ queued }) => queued);
  await expect.poll(queued).toEqual(Array(1_000).fill(3));
  for (const payload of payloads) expect(await copiesInLog(payload)).toBe(1);
  for (const id of ["0", "999"])
    expect(await (await connect(node, persistent(`fleet ${id}`))).received(3)).toEqual(
      payloads.map((payload) => `firmware ${payload}`),
    );
});

test.each(["mqtt", "ws"])(
  "a subscriber that stops reading over %s holds up nobody: QoS 0 is dropped and counted, and QoS 1 waits on disk",
  async (protocol) => {
    const [topic, count, payload] = [`slow/${protocol}`, 600, Buffer.alloc(64 * 1024)];
    const stalled = [];
    for (const qos of [0, 1]) {
      const device = await (await connect(node, { protocol, clientId: `${protocol}${qos}` })).subscribe(
        topic,
        { qos },
      );
      const socket = device.client.stream.socket ?? device.client.stream;
      stalled.push({ device, resume: () => socket.resume() });
      socket.pause();
    }
    const prompt = await (await connect(node)).subscribe(topic, { qos: 1 });
    const { client } = await connect(node);
    await forEachConcurrently(numbered(count), 8, () => client.publishAsync(topic, payload, { qos: 1 }));
    await prompt.received(count);

    const { dropped } = await node.api("GET", `/mqtt/sessions/${protocol}0`);
    expect(dropped).toBeGreaterThan(0);
    expect((await node.api("GET", `/mqtt/sessions/${protocol}1`)).queued).toBeGreaterThan(count / 2);
    for (const { resume } of stalled) resume();
    await expect
      .poll(() => stalled.map(({ device }) => device.packets.length))
      .toEqual([count - dropped, count]);
  },
);
