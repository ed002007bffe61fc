import { once } from "node:events";
import { json } from "node:stream/consumers";
import { generate } from "mqtt-packet";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { connect, startSharedNode } from "./fixtures";

const node = await startSharedNode({ args: ["--allowed-origins", "https://app.example"] });

const CONNECT = generate({ cmd: "connect", clientId: "" });
const PINGREQ = generate({ cmd: "pingreq" });

function dial(protocols = ["mqtt"], options = {}, path = "/mqtt"): WebSocket {
  const socket = new WebSocket(`ws://127.0.0.1:${node.httpPort}${path}`, protocols, options);
  onTestFinished(() => socket.on("error", () => {}).terminate());
  return socket;
}

async function open(...args: Parameters<typeof dial>): Promise<WebSocket> {
  const socket = dial(...args);
  await once(socket, "open");
  return socket;
}

async function refusalOf(...args: Parameters<typeof dial>) {
  const [, response] = await once(dial(...args), "unexpected-response");
  return { status: response.statusCode, ...(await json(response)) };
}

test("the subprotocol is mqtt or mqttv3.1, and must be offered", async () => {
  expect((await open(["chat", "mqttv3.1", "mqtt"])).protocol).toBe("mqtt");
  expect((await open(["mqttv3.1"])).protocol).toBe("mqttv3.1");
  expect(await refusalOf([])).toMatchObject({
    status: 400,
    message: 'Offer the WebSocket subprotocol "mqtt"',
  });
});

test("a foreign Origin is refused unless it is allowed", async () => {
  for (const origin of [node.httpUrl, "https://app.example"]) await open(["mqtt"], { origin });
  expect(await refusalOf(["mqtt"], { origin: "https://other.example" })).toMatchObject({
    status: 403,
    message: expect.stringContaining("--allowed-origins"),
  });
});

test("an upgrade at another path is served as a plain request", async () => {
  expect(await refusalOf(["mqtt"], {}, "/api/v1/topics")).toMatchObject({ items: expect.any(Array) });
});

test("packets may be split and joined across frames", async () => {
  const socket = await open();
  const answers: number[] = [];
  socket.on("message", (bytes) => answers.push(...bytes));
  for (const byte of CONNECT.subarray(0, -1)) socket.send(Buffer.of(byte));
  socket.send(Buffer.alloc(0));
  socket.send(Buffer.concat([CONNECT.subarray(-1), PINGREQ, PINGREQ]));
  await expect.poll(() => answers).toEqual([0x20, 2, 0, 0, 0xd0, 0, 0xd0, 0]);
  socket.ping();
  await once(socket, "pong");
});

test("a text frame closes the connection, and publishes its will", async () => {
  const watcher = await (await connect(node)).subscribe("text/will", { qos: 0 });
  const socket = await open();
  socket.send(generate({ cmd: "connect", clientId: "", will: { topic: "text/will", payload: "gone" } }));
  await once(socket, "message");
  socket.send("hello");
  expect((await once(socket, "close"))[0]).toBe(1003);
  expect(await watcher.received(1)).toEqual(["text/will gone"]);
});

test("what a client sends just before it closes is published, however much it is", async () => {
  const watcher = await (await connect(node)).subscribe("last/words", { qos: 1 });
  const socket = await open();
  const payload = Buffer.alloc(512 * 1024, "x");
  socket.send(CONNECT);
  for (let messageId = 1; messageId <= 40; messageId++)
    socket.send(generate({ cmd: "publish", topic: "last/words", qos: 1, messageId, payload }));
  socket.close();
  await expect.poll(() => watcher.packets.length).toBe(40);
  expect(watcher.packets.every((packet) => payload.equals(packet.payload))).toBe(true);
});

test("a stop tells a client why, and does not wait for it", async () => {
  const device = await connect(node, { protocol: "ws" });
  expect(await node.kill("SIGTERM")).toMatchObject({ code: 0 });
  await expect.poll(() => device.disconnectedWith).toBe(0x8b);
});
