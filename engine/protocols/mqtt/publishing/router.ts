/** Finds the partition and the subscribers of an MQTT topic, and makes the topic if there is none. */
import { BrokerError, hasCode } from "../../../common/errors";
import { Generations } from "../../../common/generations";
import { partitionForKey } from "../../../records/partitioner";
import { checkName, MAX_NAME_BYTES } from "../../../topics/settings";
import type { Partition, Topics } from "../../../topics/types";
import type { QoS, Route, Subscriptions } from "../subscriptions/types";
import { isText, isTopicName } from "../wire/bytes";
import { REASON } from "../wire/constants";
import { MqttError, malformed } from "../wire/errors";
import { TopicName } from "../wire/topic-name";
import { hashAt, NameTable } from "./name-table";
import { isSameList, type LiveReceiver, type Plan } from "./types";

/** The cache has two generations. One ends when it weighs this much, or at `age`. */
const MAX_GENERATION_BYTES = 64 * 1024 * 1024;
const ENTRY_BYTES = 400;
const SUBSCRIBER_BYTES = 48;

/** What is known of one MQTT topic. Only the router reads more than its name. */
export class Destination {
  partition: Partition | undefined;
  routingVersion = -1;
  partitionCount = 0;
  subscriptionsVersion = -1;
  routeVersion = -1;
  atMostOnce: Plan | undefined;
  atLeastOnce: Plan | undefined;

  constructor(readonly name: TopicName) {}
}

export class Router {
  private readonly cache = new Generations(
    () => new NameTable<Destination>(),
    MAX_GENERATION_BYTES,
    () => {
      this.lastRoute = undefined;
    },
  );
  private lastRoute: Route<LiveReceiver> | undefined;
  private readonly making = new Map<string, Promise<unknown>>();

  constructor(
    private readonly topics: Topics,
    private readonly subscriptions: Subscriptions<LiveReceiver>,
  ) {}

  /** Forgets the topics that were not used since the call before. */
  age(): void {
    this.cache.age();
  }

  /** Throws an MqttError if the bytes are no topic name. */
  destinationAt(bytes: Buffer, start: number, end: number): Destination {
    const hash = hashAt(bytes, start, end);
    const cached = this.cache.young.find(hash, bytes, start, end);
    if (cached) return cached;
    const destination =
      this.cache.old.find(hash, bytes, start, end) ?? new Destination(checkedNameAt(bytes, start, end));
    this.cache.young.add(hash, destination);
    this.cache.weigh(ENTRY_BYTES + end - start);
    return destination;
  }

  /** Undefined while `prepare` has work to do. */
  partitionOf(destination: Destination): Partition | undefined {
    if (!this.subscriptions.isCurrent) return undefined;
    const { topics } = this;
    const { partition, name } = destination;
    const isSame =
      destination.routingVersion === topics.routingVersion &&
      destination.partitionCount === partition?.topic.partitionCount;
    if (isSame) return partition;

    const topic =
      name.raw.length > MAX_NAME_BYTES ? undefined : (topics.captureOf(name.text) ?? topics.find(name.text));
    const count = topic?.partitionCount ?? 0;
    destination.partition =
      topic && topics.partition(topic, count > 1 ? partitionForKey(name.toBuffer(), count) : 0);
    destination.routingVersion = topics.routingVersion;
    destination.partitionCount = count;
    destination.atMostOnce = destination.atLeastOnce = undefined;
    return destination.partition;
  }

  /** Call it right after `partitionOf` has given a partition. */
  planOf(destination: Destination, qos: 0 | 1, publisher: string | undefined): Plan {
    const { version } = this.subscriptions;
    if (destination.subscriptionsVersion !== version) {
      const routeVersion = this.subscriptions.versionOf(destination.name.text);
      if (destination.routeVersion !== routeVersion)
        destination.atMostOnce = destination.atLeastOnce = undefined;
      destination.subscriptionsVersion = version;
      destination.routeVersion = routeVersion;
    }
    const cached = qos === 0 ? destination.atMostOnce : destination.atLeastOnce;
    if (cached && cached.publisher === publisher) return cached;
    const route = this.shared(this.match(destination.name.text, qos, publisher));
    const plan = { partitions: [destination.partition as Partition], queues: route.queues, route, publisher };
    if (qos === 0) destination.atMostOnce = plan;
    else destination.atLeastOnce = plan;
    return plan;
  }

  match(topic: string, qos: QoS, publisher: string | undefined): Route<LiveReceiver> {
    return this.subscriptions.match(topic, qos, publisher === undefined ? undefined : { publisher });
  }

  /** Throws INVALID_TOPIC_NAME unless a topic captures the name, or could have it. */
  checkStorable({ text, raw }: TopicName): void {
    if (raw.length > MAX_NAME_BYTES || !this.topics.captureOf(text)) checkName(text);
  }

  /** On a single node whose subscriptions are loaded, `partitionOf` has the partition before this returns. */
  async prepare(destination: Destination, qos: QoS): Promise<Partition> {
    if (!this.subscriptions.isCurrent) await this.subscriptions.whenCurrent();
    if (!this.partitionOf(destination)) {
      this.checkStorable(destination.name);
      await this.make(destination.name.text, qos > 0);
      await this.subscriptions.whenCurrent();
    }
    const partition = this.partitionOf(destination);
    if (partition) return partition;
    throw new BrokerError("NOT_READY", "The topic was made, and is not there");
  }

  private make(name: string, durable: boolean): Promise<unknown> {
    let made = this.making.get(name);
    if (made) return made;
    made = this.topics
      .create({ name, origin: { kind: "mqtt", durable } })
      .catch((error) => (hasCode(error, "TOPIC_EXISTS") ? undefined : Promise.reject(error)))
      .finally(() => this.making.delete(name));
    this.making.set(name, made);
    return made;
  }

  /** The topics under one wildcard mostly have the same subscribers, and can then do with one route. */
  private shared(route: Route<LiveReceiver>): Route<LiveReceiver> {
    const last = this.lastRoute;
    if (last && isSameRoute(last, route)) return last;
    this.lastRoute = route;
    this.cache.weigh(SUBSCRIBER_BYTES * (route.local.length + route.queues.length));
    return route;
  }
}

const isSameRoute = (one: Route<LiveReceiver>, other: Route<LiveReceiver>): boolean =>
  isSameList(one.queues, other.queues) &&
  isSameList(one.local, other.local, (a, b) => a.client === b.client && a.grant === b.grant) &&
  isSameList(one.nodes, other.nodes) &&
  isSameList(one.shares, other.shares);

function checkedNameAt(bytes: Buffer, start: number, end: number): TopicName {
  if (isTopicName(bytes, start, end)) return TopicName.at(bytes, start, end);
  if (!isText(bytes, start, end)) throw malformed("The topic is not UTF-8, or holds a null character");
  throw new MqttError(REASON.topicNameInvalid, "A topic name cannot hold a wildcard");
}
