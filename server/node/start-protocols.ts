/** Starts the listeners of the engine's thread. */
import { type AmqpListener, startAmqpListener } from "../../engine/protocols/amqp/listener";
import type { AmqpModel } from "../../engine/protocols/amqp/topology/model";
import { type KafkaListener, startKafkaListener } from "../../engine/protocols/kafka/listener";
import { type MqttListener, startMqttListener } from "../../engine/protocols/mqtt/listener";
import { version } from "../../package.json";
import { listenCauseOf, listenFailure } from "../address";
import type { ListenerPlan } from "../config/listeners";
import type { Settings } from "../config/settings";
import type { Store } from "./open-store";

export interface Protocols {
  readonly kafka: KafkaListener;
  readonly mqtt: MqttListener;
  readonly amqp: AmqpListener;
}

/** If one cannot start, it closes the others and the broker. */
export async function startProtocols(
  { broker, metrics, logger, transports }: Store,
  settings: Settings,
  listeners: ListenerPlan,
  model: AmqpModel | undefined,
): Promise<Protocols> {
  const opened: { close(): Promise<void> }[] = [broker];
  async function start<Listener extends { close(): Promise<void> }>(
    protocol: keyof Protocols,
    starting: Promise<Listener>,
  ): Promise<Listener> {
    try {
      const listener = await starting;
      opened.unshift(listener);
      return listener;
    } catch (error) {
      for (const each of opened) await each.close();
      const cause = listenCauseOf(error);
      if (!cause) throw error;
      const further = protocol === "kafka" && settings.kafkaListener.find(({ port }) => port === cause.port);
      throw further
        ? listenFailure(protocol, { ...listeners.kafka, ...further }, cause, "--kafka-listener")
        : listenFailure(protocol, listeners[protocol], cause);
    }
  }

  const common = (protocol: keyof Protocols) => ({
    ...listeners[protocol],
    transport: transports.of(protocol),
    broker,
    logger,
  });
  const kafka = await start(
    "kafka",
    startKafkaListener({
      ...common("kafka"),
      further: settings.kafkaListener,
      onFetched: (topic, engine, messages, bytes) =>
        metrics.onDelivered(topic, engine, "kafka", messages, bytes),
    }),
  );
  const mqtt = await start(
    "mqtt",
    startMqttListener({
      ...common("mqtt"),
      maxKeepAliveSeconds: settings.mqttMaxKeepAlive,
      traffic: metrics,
    }),
  );
  const takesAnyLogin = listeners.anonymous.includes("amqp");
  const amqp = await start("amqp", startAmqpListener({ ...common("amqp"), version, takesAnyLogin, model }));
  return { kafka, mqtt, amqp };
}
