/** Passes committed messages to those who get them at QoS 0, on this node and on others. */
import type { Cluster } from "../../../cluster/types";
import type { Topic, TrafficObserver } from "../../../topics/types";
import type { Broker } from "../../../types";
import type { Member, Route, Subscriptions } from "../subscriptions/types";
import { TopicName } from "../wire/topic-name";
import type { Router } from "./router";
import type { DropCounts, LiveReceiver, LiveRun, Plan } from "./types";

const METHOD = "mqtt.live";
/** For each node. What would pass it is dropped. */
const MAX_UNANSWERED_BYTES = 32 * 1024 * 1024;
const ITEM_BYTES = 128;

/** A run for another node, which matches by itself unless a shared subscription has chosen a member. */
type Item = readonly [
  topicId: number,
  mqttTopic: string,
  records: Buffer,
  count: number,
  timestamp: number,
  to: readonly [qos: 0 | 1, publisher: string | undefined] | readonly [sessionId: string, filter: string],
];

/** What goes to one node: one call in each turn of the loop. */
class Lane {
  private items: Item[] = [];
  private unansweredBytes = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly nodeId: number,
    private readonly drops: DropCounts,
  ) {}

  add({ topic, bytes, start, end, count, timestamp }: LiveRun, { id }: Topic, to: Item[5]): void {
    if (this.unansweredBytes > MAX_UNANSWERED_BYTES) {
      this.drops.slow += count;
      return;
    }
    this.unansweredBytes += ITEM_BYTES + end - start;
    if (this.items.push([id, topic.text, bytes.subarray(start, end), count, timestamp, to]) === 1)
      setImmediate(() => void this.send());
  }

  private async send(): Promise<void> {
    const { items } = this;
    this.items = [];
    try {
      await this.cluster.call(this.nodeId, METHOD, items);
    } catch {
      for (const item of items) this.drops.slow += item[3];
    }
    for (const item of items) this.unansweredBytes -= ITEM_BYTES + item[2].length;
  }
}

export class Live {
  private readonly lanes = new Map<number, Lane>();

  constructor(
    private readonly broker: Broker,
    private readonly subscriptions: Subscriptions<LiveReceiver>,
    private readonly router: Router,
    private readonly drops: DropCounts,
    private readonly traffic: Pick<TrafficObserver, "onDelivered">,
  ) {
    broker.cluster.serve(METHOD, (items: Item[]) => {
      for (const item of items) this.receive(item);
    });
  }

  deliver(run: LiveRun, stored: Topic, { route, publisher }: Plan, qos: 0 | 1): void {
    this.deliverHere(run, stored, route.local);
    for (const nodeId of route.nodes) this.laneTo(nodeId).add(run, stored, [qos, publisher]);
  }

  deliverTo(member: Member<LiveReceiver>, run: LiveRun, stored: Topic): void {
    const { client, node, sessionId } = member.subscriber;
    if (client) this.deliverHere(run, stored, [{ client, grant: member }]);
    else if (node !== undefined) this.laneTo(node).add(run, stored, [sessionId, member.filter]);
  }

  private deliverHere(run: LiveRun, stored: Topic | undefined, local: Route<LiveReceiver>["local"]): void {
    const { length } = local;
    if (length === 0) return;
    for (const { client, grant } of local) client.sendLive(run, grant, length > 1);
    if (stored)
      this.traffic.onDelivered?.(
        stored,
        stored.storage.engine,
        "mqtt",
        length * run.count,
        length * (run.end - run.start),
      );
  }

  private receive([topicId, mqttTopic, bytes, count, timestamp, to]: Item): void {
    const run = { topic: TopicName.of(mqttTopic), bytes, start: 0, end: bytes.length, count, timestamp };
    const stored = this.broker.topics.findById(topicId);
    if (typeof to[0] === "number") {
      this.deliverHere(run, stored, this.router.match(mqttTopic, to[0], to[1]).local);
      return;
    }
    const member = this.subscriptions.find(to[0], to[1] as string);
    const client = member?.subscriber.client;
    if (client) this.deliverHere(run, stored, [{ client, grant: member }]);
  }

  private laneTo(nodeId: number): Lane {
    const lane = this.lanes.get(nodeId) ?? new Lane(this.broker.cluster, nodeId, this.drops);
    this.lanes.set(nodeId, lane);
    return lane;
  }
}
