import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { runClient } from "../kafka/clients/run";
import { pythonCommand } from "../support/python";
import { connect, numbered, startSharedNode } from "./fixtures";

const node = await startSharedNode();
const FLEET = fileURLToPath(new URL("clients/fleet.py", import.meta.url));

const mosquitto = (program: string, ...args: string[]) =>
  runClient(`mosquitto_${program}`, ["-h", "127.0.0.1", "-p", `${node.mqttPort}`, ...args]);

test.each(["31", "311", "5"])(
  "Mosquitto's clients resume a session and get retained messages in MQTT %s",
  async (version) => {
    const session = ["-V", version, "-c", "-i", `cli-${version}`, "-q", "2", "-t", `cli/${version}/#`];
    await mosquitto("sub", ...session, "-E").lines;
    for (const qos of ["1", "2"]) {
      const { child, lines } = mosquitto(
        "pub",
        "-V",
        version,
        "-q",
        qos,
        "-t",
        `cli/${version}/${qos}`,
        "-l",
      );
      child.stdin?.end(`${numbered(30).join("\n")}\n`);
      await lines;
    }
    const lines = await mosquitto("sub", ...session, "-C", "60", "-F", "%q %p").lines;
    // The program shows a QoS 2 message only at its PUBREL.
    for (const qos of ["1", "2"])
      expect(lines.filter((line) => line[0] === qos)).toEqual(numbered(30).map((text) => `${qos} ${text}`));

    await mosquitto("pub", "-V", version, "-q", "1", "-r", "-t", `state/${version}`, "-m", "on").lines;
    expect(
      await mosquitto("sub", "-V", version, "-t", `state/${version}`, "-C", "1", "-F", "%r %p").lines,
    ).toEqual(["1 on"]);
  },
);

test("mosquitto_rr gets its response", async () => {
  const { client } = await (await connect(node)).subscribe("time/ask", { qos: 1 });
  client.on("message", (_topic, payload, { properties }) =>
    client.publish(properties.responseTopic, `${payload}: noon`),
  );
  expect(await mosquitto("rr", "-V", "5", "-t", "time/ask", "-e", "time/told", "-m", "now").lines).toEqual([
    "now: noon",
  ]);
});

test("a killed mosquitto_sub leaves its will", async () => {
  const watcher = await (await connect(node)).subscribe("wills/cli", { qos: 2 });
  await watcher.client.publishAsync("greeting", "hello", { qos: 1, retain: true });
  const { child, lines } = mosquitto(
    "sub",
    "-t",
    "greeting",
    "--will-topic",
    "wills/cli",
    "--will-payload",
    "killed",
    "--will-qos",
    "2",
  );
  await once(child.stdout, "data");
  child.kill("SIGKILL");
  await expect(lines).rejects.toMatchObject({ signal: "SIGKILL" });
  expect(await watcher.received(1)).toEqual(["wills/cli killed"]);
});

test.each([
  ["tcp", 4],
  ["tcp", 5],
  ["websockets", 5],
])("Paho for Python works over %s at protocol level %i", async (transport, version) => {
  const port = transport === "tcp" ? node.mqttPort : node.httpPort;
  const [command, ...args] = await pythonCommand(
    ["paho-mqtt==2.1.0"],
    FLEET,
    `${port}`,
    transport,
    `${version}`,
  );
  expect(await runClient(command, args).lines).toEqual([
    "service new",
    "device new",
    "service resumed",
    "requests/1 waiting 2",
    "replies WAITING 0",
    "requests/1 after 0 0",
    "replies AFTER 0 1",
    "requests/1 after 1 1",
    "replies AFTER 1 2",
  ]);
});
