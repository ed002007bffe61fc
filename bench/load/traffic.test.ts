import { expect, onTestFinished, test } from "vitest";
import { startNode } from "../../engine/protocols/amqp/testing/node";
import { startTestMqtt } from "../../engine/protocols/mqtt/testing/fixture";
import { Scope } from "../harness/scope";
import { Topology } from "./amqp/topology";
import { directTo, startAmqpTraffic } from "./amqp/traffic";
import { startMqttTraffic } from "./mqtt/traffic";

function openScope() {
  const scope = new Scope();
  onTestFinished(() => scope.close());
  return scope;
}

async function countOf(scope, load) {
  await scope.until(() => load.meter.messages >= 1000);
  await load.stop();
  return load.meter.messages;
}

test.each([0, 1] as const)(
  "over MQTT at QoS %i, each stored message counts once for each subscriber",
  async (qos) => {
    const { listener, records } = await startTestMqtt();
    const scope = openScope();
    const traffic = { qos, publishers: 1, subscribersEach: 3, inFlight: 50, valueBytes: 200 };
    const count = await countOf(scope, await startMqttTraffic(scope, { port: listener.port }, traffic, "t"));
    expect(count).toBe(3 * (await records("t/0/0/reading")).length);
  },
);

test.each([false, true])(
  "over AMQP all is acknowledged, with an ack for each message: %s",
  async (acksEach) => {
    const { port, channel } = await startNode();
    const scope = openScope();
    const queue = await (await Topology.open(scope, { port })).queue();
    const traffic = { acksEach, inFlight: 50, prefetch: 10, valueBytes: 100 };
    await scope.within(30_000, async (inner) =>
      countOf(inner, await startAmqpTraffic(inner, { port }, [directTo(queue)], traffic)),
    );
    const observer = await channel();
    await expect.poll(() => observer.checkQueue(queue)).toMatchObject({ messageCount: 0, consumerCount: 0 });
  },
);

test("a refused publish fails the load instead of being counted", async () => {
  const { port } = await startNode();
  const scope = openScope();
  const queue = await (await Topology.open(scope, { port })).queue({
    "x-max-length": 1,
    "x-overflow": "reject-publish",
  });
  const path = { ...directTo(queue), copies: [] };
  const load = await startAmqpTraffic(scope, { port }, [path], { inFlight: 5, prefetch: 0, valueBytes: 100 });
  await expect(countOf(scope, load)).rejects.toThrow("The broker sent method 60.120");
});
