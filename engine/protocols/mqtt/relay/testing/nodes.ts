/** The relay with real sessions and subscriptions on in-process brokers, and no listener. */
import { onTestFinished, vi } from "vitest";
import { silentLogger } from "../../../../common/logger";
import type { Consumer, Delivery, QueueDefinition } from "../../../../queues/types";
import type { NewRecord } from "../../../../records/record";
import type { RecordCursor } from "../../../../records/record-cursor";
import { openTestBroker, type TestBroker, type TestBrokerOptions } from "../../../../testing/broker";
import { openTestCluster, type TestClusterOptions } from "../../../../testing/cluster";
import type { Partition, Protocol, Topic } from "../../../../topics/types";
import { subscription, TestClient, TestNode, WAIT } from "../../sessions/testing/nodes";
import type { QoS, Subscription, Subscriptions } from "../../subscriptions/types";
import { RELAY_KIND } from "../context";
import { referenceAt } from "../reference";
import { RelayService } from "../relay-service";
import type { Reference } from "../types";

const SWEEP_MS = 20;

export const recordOf = (value: string, key?: string): NewRecord => ({
  key: key === undefined ? null : Buffer.from(key),
  value: Buffer.from(value),
  headers: [],
  timestamp: Date.now(),
});

/** What it gets is `<MQTT topic> <payload>`. */
export class Subscriber extends TestClient {
  readonly live: string[] = [];
  readonly hasRoom = true;
  readonly references: Reference[] = [];
  private readonly unacked: Delivery[] = [];
  private consumer: Consumer | undefined;

  constructor(private readonly node: RelayNode) {
    super();
  }

  async subscribe(filter: string, qos: QoS, rest: Partial<Subscription> = {}): Promise<this> {
    const starts = await this.node.relay.startsFor(filter.replace(/^\$share\/[^/]+\//, ""));
    await this.session.subscribe([subscription(filter, qos, { ...(starts && { starts }), ...rest })]);
    return this;
  }

  sendRelayed(mqttTopic: string, record: RecordCursor): void {
    this.live.push(`${mqttTopic} ${record.value()}`);
  }

  onMessage(delivery: Delivery, record: RecordCursor): void {
    this.references.push(referenceAt(record));
    this.unacked.push(delivery);
  }

  onReset(): void {}
  onEnded(): void {}

  /** Waits for at least `count` references, and resolves them all. */
  async queued(count: number): Promise<string[]> {
    const options = { label: "test", prefetch: 0, takesOver: true };
    this.consumer ??= await this.node.broker.queues.consume(
      this.session.queue as QueueDefinition,
      options,
      this,
    );
    this.consumer.wake();
    await vi.waitUntil(() => this.references.length >= count, WAIT);
    const texts: string[] = [];
    for (const reference of this.references) texts.push(await this.node.textOf(reference));
    return texts;
  }

  ackAll(): void {
    for (const delivery of this.unacked.splice(0)) this.consumer?.ack(delivery);
  }
}

export class RelayNode extends TestNode {
  readonly relay: RelayService;

  constructor(broker: TestBroker) {
    super(broker);
    const subscriptions = this.subscriptions as Subscriptions<TestClient> as Subscriptions<Subscriber>;
    this.relay = new RelayService(broker, subscriptions, silentLogger, SWEEP_MS);
    onTestFinished(() => this.relay.close());
  }

  get relayNames(): string[] {
    return [...this.broker.queues.all(RELAY_KIND)].map(({ name }) => name).sort();
  }

  partitionOf(name: string, index = 0): Partition {
    const { topics } = this.broker;
    return topics.partition(topics.find(name) as Topic, index) as Partition;
  }

  async subscriber(clientId: string): Promise<Subscriber> {
    const client = new Subscriber(this);
    const request = {
      clientId,
      cleanStart: false,
      expirySeconds: 3_600,
      userName: undefined,
      will: undefined,
    };
    client.session = await this.sessions.open(request, client);
    return client;
  }

  async subscribed(clientId: string, filter: string, qos: QoS): Promise<Subscriber> {
    return (await this.subscriber(clientId)).subscribe(filter, qos);
  }

  async write(
    name: string,
    values: readonly (string | NewRecord)[],
    protocol: Protocol = "kafka",
  ): Promise<void> {
    const records = values.map((value) => (typeof value === "string" ? recordOf(value) : value));
    await this.broker.topics.publish(this.partitionOf(name), records, protocol);
  }

  async textOf(reference: Reference): Promise<string> {
    for (;;) {
      let wake = (): void => {};
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const resolved = this.relay.references.resolve(reference, wake);
      if (resolved)
        return resolved === "gone" ? resolved : `${resolved.mqttTopic} ${resolved.record.value()}`;
      await woken;
    }
  }

  override async stop(): Promise<void> {
    await this.relay.close();
    await super.stop();
  }

  override async restart(): Promise<RelayNode> {
    await this.stop();
    await this.broker.close();
    return new RelayNode(await openTestBroker({ dataDir: this.broker.dataDir }));
  }
}

export async function openRelayNode(
  topicNames: readonly string[],
  options?: TestBrokerOptions,
): Promise<RelayNode> {
  const node = new RelayNode(await openTestBroker(options));
  for (const name of topicNames) await node.broker.topics.create({ name });
  return node;
}

export async function openRelayNodes(options: TestClusterOptions = {}) {
  const nodes = new Map<number, RelayNode>();
  const onStart = (broker: TestBroker): unknown => nodes.set(broker.nodeId, new RelayNode(broker));
  const cluster = await openTestCluster({ ...options, onStart });
  const node = (nodeId: number): RelayNode => nodes.get(nodeId) as RelayNode;
  const stop = async (nodeId: number): Promise<void> => {
    await node(nodeId).stop();
    await cluster.stop(nodeId);
  };
  return { cluster, node, stop };
}
