import { randomUUID } from "node:crypto";
import mqtt, { type IClientOptions, type IConnackPacket, type IPublishPacket, type MqttClient } from "mqtt";
import { afterAll, onTestFinished, vi } from "vitest";
import { type NodeOptions, type RunningNode, startNode } from "../support/node";

export const WAIT = { timeout: 100_000, interval: 10 };
export const QOS_LEVELS = [0, 1, 2] as const;

/** Options for an MQTT 5 session that outlives its connection. */
export const persistent = (clientId: string): IClientOptions => ({
  clientId,
  clean: false,
  properties: { sessionExpiryInterval: 3_600 },
});

export const numbered = (count: number): string[] => Array.from({ length: count }, (_, at) => `${at}`);

/** One node for a test file. */
export async function startSharedNode(options?: NodeOptions): Promise<RunningNode> {
  const node = await startNode(options);
  afterAll(() => node.stop());
  return node;
}

/** An MQTT.js client that keeps what it gets. */
export class Device {
  readonly packets: IPublishPacket[] = [];
  connack!: IConnackPacket;
  /** The reason code of the broker's DISCONNECT. */
  disconnectedWith: number | undefined;

  constructor(readonly client: MqttClient) {
    client.on("message", (_topic, _payload, packet) => this.packets.push(packet));
    client.on("disconnect", ({ reasonCode }) => Object.assign(this, { disconnectedWith: reasonCode }));
    client.on("connect", (connack) => Object.assign(this, { connack }));
  }

  /** Each as `<topic> <payload>`. */
  get lines(): string[] {
    return this.packets.map(({ topic, payload }) => `${topic} ${payload}`);
  }

  async received(count: number): Promise<string[]> {
    await vi.waitFor(() => {
      if (this.packets.length < count) throw new Error(`Only ${this.packets.length} of ${count} have come`);
    }, WAIT);
    return this.lines;
  }

  async subscribe(...args: Parameters<MqttClient["subscribeAsync"]>): Promise<this> {
    await this.client.subscribeAsync(...args);
    return this;
  }

  /** With no DISCONNECT. */
  vanish(): void {
    this.client.stream.destroy();
  }
}

/** MQTT 5 over TCP with a clean session, unless `options` say otherwise. It is closed when the test ends. */
export function connect(node: RunningNode, options: IClientOptions = {}): Promise<Device> {
  const client = mqtt.connect({
    host: "127.0.0.1",
    ...(options.protocol === "ws" ? { port: node.httpPort, path: "/mqtt" } : { port: node.mqttPort }),
    protocolVersion: 5,
    clientId: randomUUID().slice(0, 23),
    reconnectPeriod: 0,
    resubscribe: false,
    ...options,
  });
  onTestFinished(() => void client.end(true));
  const device = new Device(client);
  return new Promise((resolve, reject) => client.on("connect", () => resolve(device)).on("error", reject));
}

export const topicPath = (name: string): string => `/topics/${encodeURIComponent(name)}`;

export function writeOverHttp(node: RunningNode, name: string, messages: object[]): Promise<unknown> {
  return node.api("POST", `${topicPath(name)}/messages`, { messages });
}

/** Those of one partition are in order. */
export async function storedIn(node: RunningNode, name: string) {
  const messages: { key: string; value: string; headers: { key: string; value: string }[] }[] = [];
  for (let cursor = ""; ; ) {
    const { items, nextCursor } = await node.api("GET", `${topicPath(name)}/messages?limit=1000${cursor}`);
    messages.push(...items);
    if (!nextCursor || items.length === 0) return messages;
    cursor = `&cursor=${encodeURIComponent(nextCursor)}`;
  }
}
