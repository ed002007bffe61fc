/** The three services on in-process brokers, with no listener. */
import { onTestFinished } from "vitest";
import { silentLogger } from "../../../../common/logger";
import { openTestBroker, type TestBroker } from "../../../../testing/broker";
import { openTestCluster, type TestClusterOptions } from "../../../../testing/cluster";
import { RetainedStore } from "../../retained/retained-store";
import { SubscriptionTable } from "../../subscriptions/subscription-table";
import type { QoS, Subscription } from "../../subscriptions/types";
import { SessionService } from "../session-service";
import type { ConnectRequest, DueWill, EndReason, Session, Will } from "../types";

export const WAIT = { timeout: 30_000, interval: 10 };
export const QUIETLY = { publishesWill: false };
export const ABRUPTLY = { publishesWill: true };

export class TestClient {
  session!: Session;
  ended: EndReason[] = [];
  whenEnding: (() => Promise<unknown>) | undefined;

  onSessionEnded(reason: EndReason) {
    this.ended.push(reason);
    return this.whenEnding?.();
  }
}

export class TestNode {
  readonly subscriptions: SubscriptionTable<TestClient>;
  readonly sessions: SessionService<TestClient>;
  readonly retained: RetainedStore;
  beforeWill: ((will: DueWill) => unknown) | undefined;

  /** `wills` takes the payloads of those that are published. */
  constructor(
    readonly broker: TestBroker,
    readonly wills: string[] = [],
  ) {
    this.subscriptions = new SubscriptionTable(broker, silentLogger);
    this.retained = new RetainedStore(broker, silentLogger);
    this.sessions = new SessionService(broker, this.subscriptions, silentLogger, {
      publishWill: async (will) => {
        await this.beforeWill?.(will);
        wills.push(String(will.payload));
      },
    });
    onTestFinished(() => this.stop());
  }

  get queueNames(): string[] {
    return [...this.broker.queues.all("session")].map(({ name }) => name);
  }

  recordOf(clientId: string) {
    return this.sessions.table.loadedStateOf(clientId)?.records.byClient.get(clientId);
  }

  async connect(clientId: string, request: Partial<ConnectRequest> = {}): Promise<TestClient> {
    const client = new TestClient();
    const defaults = { cleanStart: false, expirySeconds: 3_600, userName: undefined, will: undefined };
    client.session = await this.sessions.open({ clientId, ...defaults, ...request }, client);
    return client;
  }

  /** It closes no connection, so what it stores is what a kill would leave. */
  async stop(): Promise<void> {
    await this.sessions.close();
    await this.retained.close();
    await this.subscriptions.close();
  }

  async restart(beforeWill?: TestNode["beforeWill"]): Promise<TestNode> {
    await this.stop();
    await this.broker.close();
    const node = new TestNode(await openTestBroker({ dataDir: this.broker.dataDir }), this.wills);
    node.beforeWill = beforeWill;
    await node.subscriptions.whenCurrent();
    return node;
  }
}

export const openNode = async (): Promise<TestNode> => new TestNode(await openTestBroker());

export async function openNodes(options: TestClusterOptions = {}) {
  const wills: string[] = [];
  const nodes = new Map<number, TestNode>();
  const onStart = (broker: TestBroker) => nodes.set(broker.nodeId, new TestNode(broker, wills));
  const cluster = await openTestCluster({ ...options, onStart });
  const node = (nodeId: number) => nodes.get(nodeId) as TestNode;
  const stop = async (nodeId: number) => {
    await node(nodeId).stop();
    await cluster.stop(nodeId);
  };
  return { cluster, wills, node, stop };
}

export function subscription(filter: string, qos: QoS = 0, rest: Partial<Subscription> = {}): Subscription {
  return { filter, qos, noLocal: false, retainAsPublished: false, identifier: 0, ...rest };
}

export function willOf(text: string, delaySeconds = 0): Will {
  const properties = Buffer.from([1, 1]);
  return { topic: "status", payload: Buffer.from(text), qos: 1, retain: true, delaySeconds, properties };
}
