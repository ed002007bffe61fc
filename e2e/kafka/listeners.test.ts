import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../engine/testing/ports";
import { startCluster } from "../support/cluster";
import { kcat, kcatConsume } from "./clients/kcat";
import { runClient } from "./clients/run";

/** Stands for a container's mapped port. */
async function forwardTo(port) {
  const server = createServer((socket) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {}));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { port, kafkaAddress: `127.0.0.1:${server.address().port}` };
}

test("clients that come directly and through port forwarders each keep to their own way, at once", async () => {
  const cluster = await startCluster({ size: 0 });
  onTestFinished(() => cluster.stop());
  const forwarders = [];
  for (const id of [1, 2]) {
    const forwarder = await forwardTo(await freePort());
    forwarders.push(forwarder);
    await cluster.add(id, { args: ["--kafka-listener", `${forwarder.port}=${forwarder.kafkaAddress}`] });
  }
  await cluster.whenReady();
  const [direct, forwarded] = [cluster.node(1), forwarders[0]];
  await direct.api("POST", "/topics", { name: "both", partitions: 4 });
  await cluster.whenInSync("both");

  const listed = async (way) =>
    (await kcat(way, ["-L"])).flatMap((line) => /broker \d at (\S+)/.exec(line)?.[1] ?? []);
  expect(await listed(direct)).toEqual(cluster.kafkaAddresses);
  expect(await listed(forwarded)).toEqual(forwarders.map(({ kafkaAddress }) => kafkaAddress));

  const lines = (way) => Array.from({ length: 200 }, (_, n) => `${n}:${way} ${n}`);
  const follower = runClient("kcat", [
    "-b",
    forwarded.kafkaAddress,
    "-C",
    "-t",
    "both",
    "-X",
    "client.id=outside",
  ]);
  follower.lines.catch(() => {});
  await Promise.all([
    kcat(direct, ["-P", "-t", "both", "-K", ":"], lines("direct")),
    kcat(forwarded, ["-P", "-t", "both", "-K", ":"], lines("forwarded")),
  ]);
  for (const read of await Promise.all(
    [direct, forwarded].map((way) => kcatConsume(way, "both", ["-K", ":"])),
  )) {
    expect(read.sort()).toEqual([...lines("direct"), ...lines("forwarded")].sort());
  }

  const connections = async () => (await cluster.node(2).api("GET", "/clients?search=outside")).items;
  await expect
    .poll(async () => [...new Set((await connections()).map(({ node, port }) => `${node}:${port}`))])
    .toEqual(forwarders.map(({ port }, at) => `${at + 1}:${port}`));
  expect((await connections())[0]).toMatchObject({ clientId: "outside", softwareName: "librdkafka" });
});
