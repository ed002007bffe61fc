/** The client libraries that applications use, which unlike the raw generator build and parse every message. */
import { connect } from "amqplib";
import { connectAsync, type MqttClient } from "mqtt";
import { LOOPBACK } from "../harness/ports";
import type { Scope } from "../harness/scope";
import type { Flow, Receipt } from "./flow";
import type { Door, Publisher } from "./links";
import { uniqueName } from "./payload";

type Send = (value: Buffer, onConfirmed: (error?: unknown) => void) => void;

function publisherOf(scope: Scope, send: Send): Publisher {
  function start(flow: Flow): void {
    const { valueBytes } = flow.shape;
    function onConfirmed(error?: unknown): void {
      if (error) scope.fail(error);
      else flow.confirmed++;
      advance(scope, flow);
    }
    flow.start({
      write(values) {
        for (let at = 0; at < values.length; at += valueBytes)
          send(values.subarray(at, at + valueBytes), onConfirmed);
      },
    });
  }
  return { encode: (value) => value, start };
}

/** Within a library's callback, nothing may throw. */
function advance(scope: Scope, flow: Flow): void {
  try {
    if (!scope.signal.aborted) flow.advance();
  } catch (error) {
    scope.fail(error);
  }
}

function deliver(scope: Scope, receipt: Receipt, value: Buffer): void {
  receipt.add(value, value.length);
  advance(scope, receipt.flow);
}

/** MQTT.js at QoS 1. The subscriber's session is persistent, and stays on the broker. */
export function mqttJsDoor(scope: Scope, port: number, topic: string): Door {
  async function open(clean: boolean): Promise<MqttClient> {
    const client = await connectAsync({
      host: LOOPBACK,
      port,
      clientId: uniqueName(),
      clean,
      reconnectPeriod: 0,
    });
    scope.defer(() => client.end(true));
    return client.on("error", (error) => scope.fail(error));
  }
  return {
    async openPublisher() {
      const client = await open(true);
      return publisherOf(scope, (value, onConfirmed) =>
        client.publish(topic, value, { qos: 1 }, onConfirmed),
      );
    },
    async receive(receipt) {
      const client = await open(false);
      await client
        .on("message", (_, value) => deliver(scope, receipt, value))
        .subscribeAsync(topic, { qos: 1 });
    },
  };
}

/** amqplib, with confirms and an ack for each message. */
export function amqplibDoor(scope: Scope, port: number, queue: string): Door {
  async function open() {
    const fail = (error: unknown): void => scope.fail(error);
    const connection = (await connect({ hostname: LOOPBACK, port }, { noDelay: true })).on("error", fail);
    scope.defer(() => void connection.close().catch(fail));
    return (await connection.createConfirmChannel()).on("error", fail);
  }
  return {
    async openPublisher() {
      const channel = await open();
      return publisherOf(scope, (value, onConfirmed) =>
        channel.sendToQueue(queue, value, { persistent: true }, onConfirmed),
      );
    },
    async receive(receipt) {
      const channel = await open();
      await channel.prefetch(receipt.flow.shape.inFlight);
      await channel.consume(queue, (message) => {
        if (!message || scope.signal.aborted) return;
        channel.ack(message);
        deliver(scope, receipt, message.content);
      });
    },
  };
}
