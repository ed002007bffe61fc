import { execFile } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import amqp from "amqplib";
import mqtt from "mqtt";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { addRule, addUser, startSecureNode } from "../support/accounts";
import type { RunningNode } from "../support/node";
import { makeTls } from "../support/tls";

const tls = makeTls();
const { ca } = tls;
let node: RunningNode;

beforeAll(async () => {
  node = await startSecureNode({ tls });
});
afterAll(async () => {
  await node?.stop();
  tls.remove();
});

test.each(["mqtts", "wss"])(
  "mosquitto_pub logs in, and reaches MQTT.js over %s within the rules",
  async (scheme) => {
    const device = await addUser(node, `door-${scheme}`, {
      rules: [{ pattern: "doors/{user}", actions: ["write"] }],
    });
    const { user, password } = await addUser(node, `app-${scheme}`, {
      rules: [{ pattern: "doors/#", actions: ["read"] }],
    });
    const url =
      scheme === "wss" ? `wss://localhost:${node.httpPort}/mqtt` : `mqtts://localhost:${node.mqttPort}`;
    const connect = (login) =>
      mqtt.connectAsync(url, { ca, reconnectPeriod: 0, protocolVersion: 5, ...login }, false);
    await expect(connect({})).rejects.toMatchObject({ code: 0x87 });
    await expect(connect({ username: user, password: "wrong" })).rejects.toMatchObject({ code: 0x86 });
    const app = await connect({ username: user, password });
    onTestFinished(() => app.endAsync(true));
    await expect(app.subscribeAsync("windows/#")).rejects.toThrow(/Not authorized/);
    await app.subscribeAsync("doors/#", { qos: 1 });
    const arrives = once(app, "message");

    const publish = (topic, secret = device.password) =>
      promisify(execFile)("mosquitto_pub", [
        ...["-h", "localhost", "-p", `${node.mqttPort}`, "--cafile", tls.caFile, "-V", "5"],
        ...["-u", device.user, "-P", secret, "-q", "1", "-t", topic, "-m", "open"],
      ]);
    await expect(publish("doors/other", "wrong")).rejects.toThrow(/Bad User Name or Password/i);
    expect((await publish("doors/other")).stderr).toMatch(/Not authorized/);
    await publish(`doors/${device.user}`);
    expect((await arrives)[0]).toBe(`doors/${device.user}`);

    const farewell = once(app, "disconnect");
    await node.api("PATCH", `/users/${user}`, { password: "another password" });
    expect((await farewell)[0].reasonCode).toBe(0x87);
  },
);

test("amqplib logs in, and is told which permission it lacks", async () => {
  const { user, password } = await addUser(node, "worker", {
    rules: [{ pattern: "jobs", actions: ["read", "write", "manage"] }],
  });
  const connect = (login) =>
    amqp.connect({ protocol: "amqps", hostname: "localhost", port: node.amqpPort, ...login }, { ca });
  await expect(connect({})).rejects.toThrow(/ACCESS.REFUSED/);
  await expect(connect({ username: user, password })).rejects.toThrow(/ConnectionClose/);
  await addRule(node, user, { resource: "vhost", pattern: "/", actions: ["read"] });
  const connection = await connect({ username: user, password });
  onTestFinished(() => connection.close());
  const channel = await connection.createChannel();
  channel.on("error", () => {});
  await channel.assertQueue("jobs");
  channel.sendToQueue("jobs", Buffer.from("one"), { userId: user });
  expect(await channel.get("jobs")).toMatchObject({ content: Buffer.from("one") });
  await expect(channel.assertQueue("payroll")).rejects.toThrow(/403.*manage on the topic "payroll"/);
});
