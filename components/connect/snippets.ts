/** A first message by each protocol, sent and read back. */

import type { Protocol } from "@/engine/admin/types";
import { curlLine } from "../data/curl";
import {
  amqpCommand,
  amqpPublishCommand,
  kcatBroker,
  type Listeners,
  mosquittoCommand,
  produceCommand,
} from "../format/commands";

const SAMPLE_TOPIC = "greetings";
const SAMPLE_QUEUE = "jobs";
const SAMPLE_MQTT_TOPIC = "greetings/mqtt";

export interface Snippet {
  readonly label: string;
  /** What to install. */
  readonly tools: string;
  /** The topic that the message arrives in. */
  readonly topic: string;
  send(listeners: Listeners): string;
  receive(listeners: Listeners): string;
}

export const publishLine = ({ http }: Listeners, name: string, partition?: number): string =>
  curlLine(
    { route: "POST /topics/{name}/messages", input: { name, partition, messages: [{ value: "hello" }] } },
    http,
  );

export const SNIPPETS: Readonly<Record<Protocol, Snippet>> = {
  kafka: {
    label: "Kafka",
    tools: "kcat",
    topic: SAMPLE_TOPIC,
    send: (listeners) => produceCommand(listeners, SAMPLE_TOPIC),
    receive: (listeners) => `kcat -C ${kcatBroker(listeners)} -t ${SAMPLE_TOPIC} -e`,
  },
  mqtt: {
    label: "MQTT",
    tools: "mosquitto-clients",
    topic: SAMPLE_MQTT_TOPIC,
    // Retained, so that a subscriber that comes later gets it.
    send: (listeners) =>
      mosquittoCommand("pub", listeners, ["-q", "1", "-r", "-t", SAMPLE_MQTT_TOPIC, "-m", "hello"]),
    receive: (listeners) => mosquittoCommand("sub", listeners, ["-t", SAMPLE_MQTT_TOPIC, "-C", "1"]),
  },
  amqp: {
    label: "AMQP",
    tools: "amqp-tools",
    topic: SAMPLE_QUEUE,
    send: (listeners) => amqpPublishCommand(listeners, { name: SAMPLE_QUEUE, declares: true }),
    receive: (listeners) => amqpCommand("get", listeners, ["-q", SAMPLE_QUEUE]),
  },
  http: {
    label: "HTTP",
    tools: "curl",
    topic: SAMPLE_TOPIC,
    send: (listeners) =>
      [
        curlLine({ route: "POST /topics", input: { name: SAMPLE_TOPIC } }, listeners.http),
        publishLine(listeners, SAMPLE_TOPIC),
      ].join("\n"),
    receive: ({ http }) =>
      curlLine({ route: "GET /topics/{name}/messages", input: { name: SAMPLE_TOPIC } }, http),
  },
};
