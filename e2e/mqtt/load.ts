/** Steady traffic at QoS 1 and 2 from clients that reconnect by themselves, and the check of what became of it. */
import { expect, onTestFinished, vi } from "vitest";
import type { RunningNode } from "../support/node";
import { connect, type Device, numbered, persistent, storedIn, WAIT } from "./fixtures";

const IN_FLIGHT = 20;
/** Keeps the subscribers, which share this thread, from falling ever further behind. */
const PAUSE_MS = 50;
const CAPTURE = "load";

interface Stream {
  readonly topic: string;
  readonly qos: 1 | 2;
  sent: number;
  acked: number;
  failure?: Error;
}

/** Starts on one node, and moves on to the next whenever its connection breaks. */
function roaming(nodes: readonly RunningNode[], index: number, clientId: string): Promise<Device> {
  const order = nodes.map((_, at) => nodes[(index + at) % nodes.length] as RunningNode);
  const servers = order.map(({ mqttPort }) => ({ host: "127.0.0.1", port: mqttPort }));
  const options = { ...persistent(clientId), servers, reconnectPeriod: 100, reconnectOnConnackError: true };
  return connect(order[0] as RunningNode, options);
}

export class Load {
  private readonly streams: Stream[] = [];
  private readonly subscribers: Device[] = [];
  private isStopped = false;

  /** Each node gets a subscriber, and a publisher at each QoS for a topic of its own and for a captured one. */
  static async start(
    nodes: readonly RunningNode[],
    whenSettled = async (_topic: string) => {},
  ): Promise<Load> {
    const load = new Load();
    onTestFinished(() => void Object.assign(load, { isStopped: true }));
    await nodes[0]?.api("POST", "/topics", {
      name: CAPTURE,
      partitions: 3,
      mqttFilters: ["load/captured/#"],
    });
    await whenSettled(CAPTURE);
    for (const index of nodes.keys())
      load.subscribers.push(
        await (await roaming(nodes, index, `reader ${index}`)).subscribe("load/#", { qos: 2 }),
      );
    for (const index of nodes.keys()) {
      for (const qos of [1, 2] as const) {
        const device = await roaming(nodes, index, `writer ${index} ${qos}`);
        for (const kind of ["own", "captured"]) load.publish(device, `load/${kind}/${index}/${qos}`, qos);
      }
    }
    return load;
  }

  /** Resolves when every publisher has had further messages acknowledged, and every subscriber has got some. */
  async progress(): Promise<void> {
    const counts = (): number[] => [
      ...this.streams.map(({ acked }) => acked),
      ...this.subscribers.map(({ packets }) => packets.length),
    ];
    const before = counts();
    await vi.waitFor(() => {
      const gains = counts().map((count, at) => count - (before[at] as number));
      if (Math.min(...gains) < 2 * IN_FLIGHT) throw new Error(`The traffic is stuck: ${gains}`);
    }, WAIT);
  }

  /** Nothing is lost or out of order, in the topics or at any subscriber, and nothing at QoS 2 is repeated. */
  async stopAndCheck(node: RunningNode): Promise<void> {
    this.isStopped = true;
    await expect.poll(() => this.streams.filter(({ sent, acked }) => acked < sent), WAIT).toEqual([]);
    const captured = await storedIn(node, CAPTURE);
    for (const { topic, qos, sent } of this.streams) {
      const check = (values: string[], where: string): void =>
        expect(qos === 2 ? values : [...new Set(values)], `${topic} ${where}`).toEqual(numbered(sent));
      const stored = topic.includes("captured") ? captured : await storedIn(node, topic);
      check(
        stored.flatMap(({ key, value }) => (key === topic ? value : [])),
        "as stored",
      );
      for (const { packets, client } of this.subscribers) {
        const values = (): string[] =>
          packets.flatMap((each) => (each.topic === topic ? `${each.payload}` : []));
        await expect.poll(() => values().includes(`${sent - 1}`), WAIT).toBe(true);
        check(values(), `at ${client.options.clientId}`);
      }
    }
  }

  private publish({ client }: Device, topic: string, qos: 1 | 2): void {
    const stream: Stream = { topic, qos, sent: 0, acked: 0 };
    this.streams.push(stream);
    // While MQTT.js resends, it keeps new messages aside, and gives them up if the connection breaks again.
    let hasResent = true;
    client.on("connect", () => {
      hasResent = true;
    });
    client.on("close", () => {
      hasResent = false;
    });
    const sendSoon = (): void =>
      void setTimeout(() => this.isStopped || (hasResent ? send() : sendSoon()), PAUSE_MS);
    const send = (): void => {
      client.publish(topic, `${stream.sent++}`, { qos }, (failure) => {
        if (failure) Object.assign(stream, { failure });
        else stream.acked++;
        sendSoon();
      });
    };
    for (let count = 0; count < IN_FLIGHT; count++) send();
  }
}
