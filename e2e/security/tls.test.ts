import { execFile } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { promisify } from "node:util";
import amqp from "amqplib";
import { Kafka, logLevel } from "kafkajs";
import mqtt from "mqtt";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { proxyV2 } from "../../engine/protocols/transport/testing/headers";
import { freePort } from "../../engine/testing/ports";
import { kcat, nodeForFile, nodeForTest } from "../api/fixtures";
import { type RunningNode, startNode } from "../support/node";
import { runBraidmq } from "../support/process";
import { makeTls } from "../support/tls";

const HOST = "127.0.0.1";
const tls = makeTls({ passphrase: "open sesame", rsa: true });
const env = { BRAIDMQ_TLS_KEY_PASSPHRASE: "open sesame" };
const { ca } = tls;
afterAll(tls.remove);

async function mqttAt(url, options = {}) {
  const client = await mqtt.connectAsync(url, { ca, reconnectPeriod: 0, ...options }, false);
  onTestFinished(() => client.endAsync(true));
  return client;
}

const nextMessage = (client) => once(client, "message").then(([, payload]) => `${payload}`);

test("a key that does not match stops the start with one line", async () => {
  const args = ["--tls-cert", tls.server.certFile, "--tls-key", tls.issue("other").keyFile];
  const { code, stderr } = await runBraidmq([
    "serve",
    "--data-dir",
    tls.folder,
    "--http-port=0",
    "--kafka-port=0",
    ...args,
  ]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^braidmq: The key in .* does not match .*\n$/)]);
});

describe("with a certificate", () => {
  let node: RunningNode;
  let furtherPort: number;
  beforeAll(async () => {
    furtherPort = await freePort();
    node = await startNode({
      tls,
      env,
      args: ["--kafka-listener", `${furtherPort}=localhost:${furtherPort}`],
    });
  });
  afterAll(() => node?.stop());

  test("KafkaJS writes by a further port what kcat and fetch read", async () => {
    const kafka = new Kafka({
      brokers: [`localhost:${furtherPort}`],
      ssl: { ca },
      logLevel: logLevel.NOTHING,
    });
    const producer = kafka.producer();
    onTestFinished(() => producer.disconnect());
    await node.api("POST", "/topics", { name: "orders" });
    await producer.connect();
    const values = ["small", "large".repeat(100_000)];
    await producer.send({ topic: "orders", messages: values.map((value) => ({ value })) });

    const secure = ["-X", "security.protocol=ssl", "-X", `ssl.ca.location=${tls.caFile}`];
    expect(await kcat(node, [...secure, "-C", "-e", "-t", "orders"])).toBe(`${values.join("\n")}\n`);
    expect((await node.api("GET", "/topics/orders/messages")).items[0].value).toBe("small");
  });

  test("Kafka's advertised.listeners says that the port takes TLS", async () => {
    const brokers = [`localhost:${furtherPort}`];
    const admin = new Kafka({ brokers, ssl: { ca }, logLevel: logLevel.NOTHING }).admin();
    onTestFinished(() => admin.disconnect());
    await admin.connect();
    const [{ nodeId }] = (await admin.describeCluster()).brokers;
    const { resources } = await admin.describeConfigs({
      resources: [{ type: 4, name: `${nodeId}`, configNames: ["advertised.listeners"] }],
    });
    expect(resources[0].configEntries[0].configValue).toBe(`SSL://${brokers[0]}`);
  });

  test("mosquitto_pub reaches MQTT.js over wss", async () => {
    const browser = await mqttAt(`wss://${HOST}:${node.httpPort}/mqtt`);
    await browser.subscribeAsync("doors/1", { qos: 1 });
    const arrives = nextMessage(browser);
    const server = ["-h", "localhost", "-p", `${node.mqttPort}`, "--cafile", tls.caFile];
    await promisify(execFile)("mosquitto_pub", [...server, "-q", "1", "-t", "doors/1", "-m", "open"]);
    expect(await arrives).toBe("open");
  });

  test("amqplib gets back what it published", async () => {
    const connection = await amqp.connect(`amqps://localhost:${node.amqpPort}`, { ca });
    onTestFinished(() => connection.close());
    const channel = await connection.createConfirmChannel();
    await channel.assertQueue("jobs");
    channel.sendToQueue("jobs", Buffer.from("work"));
    await channel.waitForConfirms();
    expect(`${(await new Promise((resolve) => channel.consume("jobs", resolve))).content}`).toBe("work");
  });

  test("no port takes plain text, and the log says why", async () => {
    for (const port of [node.kafkaPort, furtherPort, node.mqttPort, node.amqpPort]) {
      expect(await text(connect(port, HOST).end("hello"))).toBe("");
    }
    const response = await fetch(`http://${HOST}:${node.httpPort}/api/v1/health`);
    expect([response.status, (await response.json()).message]).toEqual([
      400,
      expect.stringContaining("https://"),
    ]);
    for (const protocol of ["Kafka", "MQTT", "AMQP", "HTTP"]) {
      await expect.poll(() => node.output).toMatch(new RegExp(`"${protocol}".*plain text to a TLS port`));
    }
    expect(node.output).toContain(`"httpUrl":"https://${HOST}:${node.httpPort}"`);
  });

  test("new files reach every port while connections stay, and a near expiry raises an alert", async () => {
    const client = await mqttAt(`mqtts://${HOST}:${node.mqttPort}`);
    await client.subscribeAsync("still/here");
    const ports = [node.kafkaPort, furtherPort, node.mqttPort, node.amqpPort, node.httpPort];
    const namesShown = async () => {
      const sockets = ports.map((port) => connectTls({ host: HOST, port, ca }));
      await Promise.all(sockets.map((socket) => once(socket, "secureConnect")));
      const names = sockets.map((socket) => socket.getPeerCertificate().subject.CN);
      for (const socket of sockets) socket.destroy();
      return [...new Set(names)];
    };

    const renewed = tls.issue("renewed");
    copyFileSync(renewed.certFile, tls.server.certFile);
    await expect.poll(() => node.output).toMatch(/does not match.*Keeping the old certificate/);
    expect(await namesShown()).toEqual(["server"]);
    copyFileSync(renewed.keyFile, tls.server.keyFile);
    await expect.poll(namesShown).toEqual(["renewed"]);

    const reloads = () => node.output.split("Reloaded the certificate").length - 1;
    await expect.poll(reloads).toBe(1);
    process.kill(node.pid, "SIGHUP");
    await expect.poll(reloads).toBe(2);
    const arrives = nextMessage(client);
    await client.publishAsync("still/here", "yes");
    expect(await arrives).toBe("yes");

    const metrics = await (await fetch(`${node.httpUrl}/metrics`, node.trust)).text();
    const expiresAt = Date.parse(new X509Certificate(renewed.pem.cert).validTo) / 1000;
    expect(metrics).toContain(
      `braidmq_certificate_expiry_timestamp_seconds{audience="clients"} ${expiresAt}`,
    );

    const chain = renewed.pem.cert + tls.issue("intermediate", { days: -1 }).pem.cert;
    writeFileSync(tls.server.certFile, chain);
    await expect
      .poll(async () => JSON.stringify(await node.api("GET", "/alerts")))
      .toMatch(/critical.*CN=intermediate/);
    copyFileSync(renewed.certFile, tls.server.certFile);
  });
});

describe("behind a load balancer, while clients migrate", () => {
  const listeners = "kafka,mqtt,amqp,http";
  const node = nodeForFile({
    tls,
    env,
    args: ["--proxy-protocol", listeners, "--trusted-proxies", "127.0.0.2", "--allow-plaintext", "mqtt,http"],
  });
  const HEADERS = {
    v1: "PROXY TCP4 192.0.2.7 192.0.2.1 4000 1883\r\n",
    v2: proxyV2("2111", "c0000207 c0000201 0fa0 075b"),
  };
  function throughProxy(port, header, isSecure) {
    const socket = connect({ host: HOST, port, localAddress: "127.0.0.2" });
    socket.write(header);
    return isSecure ? connectTls({ socket, ca, host: HOST }) : socket;
  }

  test.each([
    ["v1", false],
    ["v2", true],
  ])("a client has its own address with %s (TLS: %s), by TCP and by WebSocket", async (version, isSecure) => {
    const { mqttPort, httpPort } = node();
    const dial = (port) => () => throughProxy(port, HEADERS[version], isSecure);
    const device = new mqtt.MqttClient(dial(mqttPort), { clientId: `${version}-tcp`, reconnectPeriod: 0 });
    onTestFinished(() => device.endAsync(true));
    await once(device, "connect");
    await mqttAt(`ws://${HOST}:${httpPort}/mqtt`, {
      clientId: `${version}-ws`,
      wsOptions: { createConnection: dial(httpPort) },
    });
    const { items } = await node().api("GET", `/clients?search=${version}-`);
    expect(items.map(({ address }) => address)).toEqual(["192.0.2.7:4000", "192.0.2.7:4000"]);
  });
});

test("the demo's clients use TLS too", async () => {
  const node = await nodeForTest({ tls, env, demo: true });
  const protocols = async () =>
    [...new Set((await node.api("GET", "/clients")).items.map(({ protocol }) => protocol))].sort();
  await expect.poll(protocols).toEqual(["amqp", "kafka", "mqtt"]);
});
