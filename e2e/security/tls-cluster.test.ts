import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../engine/testing/ports";
import { eventually, startCluster } from "../support/cluster";
import { makeTls } from "../support/tls";

/** Passes connections on to a port, and keeps their bytes. */
async function tap(port, seen) {
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from
        .on("data", (chunk) => seen.push(chunk))
        .on("error", () => to.destroy())
        .pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A node advertises the peer port that it binds, so only its own sockets can be sent through a tap. */
const detour = (taps) => `
  const { prototype } = require("node:net").Socket;
  const { connect } = prototype;
  prototype.connect = function (...args) {
    const [options] = args.flat();
    if (options?.port) options.port = ${JSON.stringify(taps)}[options.port] ?? options.port;
    return connect.apply(this, args);
  };`;

test("a running cluster moves to TLS, and its traffic then shows no payload", async () => {
  const tls = makeTls();
  onTestFinished(tls.remove);
  const seen = [];
  const ports = [await freePort(), await freePort()];
  const hook = join(tls.folder, "detour.cjs");
  writeFileSync(
    hook,
    detour({ [ports[0]]: await tap(ports[0], seen), [ports[1]]: await tap(ports[1], seen) }),
  );
  const cluster = await startCluster({ size: 0, nodeArgs: ["--require", hook] });
  onTestFinished(() => cluster.stop());

  const [plain, both] = await Promise.all([
    cluster.add(1, { args: [`--peer-port=${ports[0]}`] }),
    cluster.add(2, { tls, args: [`--peer-port=${ports[1]}`, "--allow-plaintext=peer"] }),
  ]);
  await cluster.whenReady();
  await both.api("POST", "/topics", { name: "orders", replicas: 2 });

  async function trafficOf(payload) {
    await cluster.whenInSync("orders", 2, both);
    const value = payload.repeat(5000);
    await eventually(() => both.api("POST", "/topics/orders/messages", { messages: [{ value }] }));
    const traffic = Buffer.concat(seen.splice(0));
    expect(traffic.length).toBeGreaterThan(value.length);
    return traffic.toString("latin1");
  }
  expect((await trafficOf("before ")).includes("before before ")).toBe(true);

  await plain.kill("SIGTERM");
  const strict = await cluster.add(1, { tls, dataDir: plain.dataDir, args: [`--peer-port=${ports[0]}`] });
  await strict.whenReady();
  expect((await trafficOf("after ")).includes("after after ")).toBe(false);
  const { items } = await eventually(() => strict.api("GET", "/topics/orders/messages"));
  expect([items[0].value.slice(0, 6), items.at(-1).value.slice(0, 5)]).toEqual(["before", "after"]);
}, 120_000);
