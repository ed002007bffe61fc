import { expect, test } from "vitest";
import { freePort } from "../../engine/testing/ports";
import { connect, persistent, startSharedNode, writeOverHttp } from "./fixtures";
import { Load } from "./load";

// Between a kill and a restart, any connection on the machine could take a port that the system chose.
const [http, kafka, mqtt, amqp] = await Promise.all(Array.from({ length: 4 }, freePort));
const node = await startSharedNode({ ports: { http, kafka, mqtt, amqp } });

test("kill -9 under load loses nothing at QoS 1, and neither loses nor repeats anything at QoS 2", {
  timeout: 240_000,
}, async () => {
  const load = await Load.start([node]);
  for (let kills = 0; kills < 3; kills++) {
    await load.progress();
    await node.kill();
    await node.restart();
  }
  await load.progress();
  await load.stopAndCheck(node);
});

test("sessions, retained messages and wills survive kill -9", async () => {
  await node.api("POST", "/topics", { name: "home/news" });
  await (await (await connect(node, persistent("phone"))).subscribe("home/#", { qos: 2 })).client.endAsync();
  const lamp = await connect(node, { will: { topic: "home/lamp/status", payload: "offline", qos: 2 } });
  await lamp.client.publishAsync("home/lamp", "on", { qos: 1, retain: true });
  await writeOverHttp(node, "home/news", [{ value: "before" }]);
  await node.kill();
  await node.restart();
  await writeOverHttp(node, "home/news", [{ value: "after" }]);

  const phone = await connect(node, persistent("phone"));
  expect(phone.connack.sessionPresent).toBe(true);
  expect((await phone.received(4)).sort()).toEqual([
    "home/lamp on",
    "home/lamp/status offline",
    "home/news after",
    "home/news before",
  ]);
  expect(await (await (await connect(node)).subscribe("home/+", { qos: 0 })).received(1)).toEqual([
    "home/lamp on",
  ]);
});
