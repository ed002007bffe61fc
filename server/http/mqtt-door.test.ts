import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { tunnelExit } from "../threads/tunnels";
import { MqttDoor } from "./mqtt-door";

const MIB = Buffer.alloc(2 ** 20);
const COUNT = 64;

test("the door reaches no further than the MQTT port does", () => {
  const headers = { "sec-websocket-protocol": "mqtt" };
  const statusOf = (host, localAddress) =>
    new MqttDoor(undefined, { host }).refusalOf({ headers, socket: { localAddress } })?.status;
  expect(
    ["127.0.0.1", "::1", "::ffff:127.0.0.1", "192.0.2.1"].map((address) => statusOf("127.0.0.1", address)),
  ).toEqual([undefined, undefined, undefined, 403]);
  expect(statusOf("0.0.0.0", "192.0.2.1")).toBeUndefined();
});

/** A client, and the stream that the engine gets for it. */
async function tunnel() {
  const streams = [];
  const door = new MqttDoor(
    tunnelExit(
      () => door,
      (stream) => streams.push(stream),
    ),
    { host: "127.0.0.1" },
  );
  const server = createServer().on("upgrade", (...upgrade) => door.upgrade(...upgrade));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const dial = async () => {
    const client = new WebSocket(`ws://127.0.0.1:${server.address().port}/mqtt`, "mqtt");
    onTestFinished(() => client.terminate());
    const [[{ socket }]] = await Promise.all([once(client, "upgrade"), once(client, "open")]);
    return { client, socket, stream: streams.at(-1) };
  };
  onTestFinished(() => void server.close());
  const other = await dial();
  /** Many round trips of another client, in which a side with no backpressure would have taken everything. */
  const settle = async () => {
    for (let trip = 0; trip < 500; trip++) {
      other.client.ping();
      await once(other.client, "pong");
    }
  };
  return { ...(await dial()), settle };
}

test("the engine sees the client's address, and stops a client that it does not read", async () => {
  const { client, socket, stream, settle } = await tunnel();
  expect(stream).toMatchObject({
    remoteAddress: "127.0.0.1",
    remotePort: socket.localPort,
    localPort: socket.remotePort,
  });
  for (let count = 0; count < COUNT; count++) client.send(MIB);
  client.close();
  await settle();
  expect(client.bufferedAmount).toBeGreaterThan((COUNT / 2) * MIB.length);
  let received = 0;
  for await (const bytes of stream) received += bytes.length;
  expect(received).toBe(COUNT * MIB.length);
});

test("a client that does not read stops the engine's writes", async () => {
  const { client, stream, settle } = await tunnel();
  client.pause();
  let written = 0;
  const writing = (async () => {
    for (; written < COUNT; written++) if (!stream.write(MIB)) await once(stream, "drain");
    stream.end();
  })();
  await settle();
  expect(written).toBeLessThan(COUNT / 2);
  let received = 0;
  client.on("message", (bytes) => (received += bytes.length)).resume();
  await Promise.all([writing, once(client, "close")]);
  expect(received).toBe(COUNT * MIB.length);
});
