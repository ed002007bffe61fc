/** The node's traffic, by engine, protocol and topic. A batch costs a few additions, and memory is fixed. */
import { ENGINE_NAMES, type EngineName } from "../storage/types";
import { PROTOCOLS, type Protocol, type Topic, type TrafficObserver } from "../topics/types";
import { bucketOf, Meter, type Traffic } from "./meter";
import type { MetricsRange } from "./ranges";
import { IN, OUT, RateTable } from "./rate-table";
import { Series, type TrafficPoint } from "./series";
import { Shelves } from "./shelves";
import { TopicHistories } from "./topic-histories";

export interface NodeTrafficPoint extends TrafficPoint {
  byEngine: Record<EngineName, Traffic>;
  byProtocol: Record<Protocol, Traffic>;
}

/** The traffic of one protocol on one engine. */
export interface Flow {
  readonly engine: EngineName;
  readonly protocol: Protocol;
  readonly current: Meter;
  /** Since the node started, without `current`. */
  readonly total: Meter;
}

export function recordOf<Key extends string, Value>(
  keys: readonly Key[],
  make: (key: Key) => Value,
): Record<Key, Value> {
  const record = {} as Record<Key, Value>;
  for (const key of keys) record[key] = make(key);
  return record;
}

export class Metrics implements TrafficObserver {
  readonly rates = new RateTable();
  readonly shelves = new Shelves();
  readonly histories = new TopicHistories(this.rates, this.shelves.topics);
  /** The time that each sync of a file took, since the node started. */
  readonly syncs = new Meter();
  readonly flows: readonly Flow[] = ENGINE_NAMES.flatMap((engine) =>
    PROTOCOLS.map((protocol) => ({ engine, protocol, current: new Meter(), total: new Meter() })),
  );
  private readonly node = this.nodeSeries("total");
  private readonly byEngine = recordOf(ENGINE_NAMES, (engine) => this.nodeSeries(engine));
  private readonly byProtocol = recordOf(PROTOCOLS, (protocol) => this.nodeSeries(protocol));
  private readonly samplers: ((endSecond: number, seconds: number) => void)[] = [];

  constructor(startSecond = Math.floor(Date.now() / 1000)) {
    // There is always a latest point.
    this.closeSecond(startSecond);
  }

  onCommitted(
    topic: Topic,
    engine: EngineName,
    protocol: Protocol,
    messages: number,
    bytes: number,
    latencyMs: number,
    isCopy = false,
  ): void {
    const bucket = bucketOf(latencyMs);
    const isShown = topic.namespace === "default";
    // What MQTT puts into a session's queue has come in through its own topic.
    if (!isCopy && (isShown || protocol !== "mqtt"))
      this.meterOf(engine, protocol).countIn(messages, bytes, latencyMs, bucket);
    if (topic.deleted || !isShown) return;
    const credit = this.rates.count(topic.id, IN, messages, bytes);
    this.histories.forTraffic(topic, credit)?.series.current.countIn(messages, bytes, latencyMs, bucket);
  }

  onDelivered(topic: Topic, engine: EngineName, protocol: Protocol, messages: number, bytes: number): void {
    if (messages === 0) return;
    this.meterOf(engine, protocol).countOut(messages, bytes);
    if (topic.deleted || topic.namespace !== "default") return;
    const credit = this.rates.count(topic.id, OUT, messages, bytes);
    this.histories.forTraffic(topic, credit)?.series.current.countOut(messages, bytes);
  }

  onTopicDeleted(topic: Topic): void {
    this.rates.forget(topic.id);
    this.histories.forget(topic);
  }

  /** Closes a point just after each second of the clock. The timer keeps no thread alive. */
  start(): void {
    const startedAt = performance.now();
    setTimeout(
      () => {
        this.closeSecond(
          Math.round(Date.now() / 1000),
          Math.max(1, Math.round((performance.now() - startedAt) / 1000)),
        );
        this.start();
      },
      1005 - (Date.now() % 1000),
    ).unref();
  }

  /** Ends the running second, which lasted `seconds` if the thread was held up. */
  closeSecond(endSecond: number, seconds = 1): void {
    for (const { engine, protocol, current, total } of this.flows) {
      for (const { current: sum } of [this.node, this.byEngine[engine], this.byProtocol[protocol]])
        sum.add(current);
      total.add(current);
      current.clear();
    }
    for (const series of [this.node, ...Object.values(this.byEngine), ...Object.values(this.byProtocol)]) {
      series.close(endSecond, seconds);
    }
    this.histories.close(endSecond, seconds);
    this.rates.advance(seconds);
    for (const sample of this.samplers) sample(endSecond, seconds);
  }

  /** Calls `sample` as each second ends. */
  eachSecond(sample: (endSecond: number, seconds: number) => void): void {
    this.samplers.push(sample);
  }

  /** Oldest first. A point that a damaged history file has left without one of its parts is left out. */
  nodePoints(range: MetricsRange, steps?: number): NodeTrafficPoint[] {
    const byTime = (series: Series): Map<number, Traffic> =>
      new Map(series.points(range, steps).map((point) => [point.time, point]));
    const engines = recordOf(ENGINE_NAMES, (engine) => byTime(this.byEngine[engine]));
    const protocols = recordOf(PROTOCOLS, (protocol) => byTime(this.byProtocol[protocol]));
    const parts = [...Object.values(engines), ...Object.values(protocols)];
    return this.node
      .points(range, steps)
      .filter(({ time }) => parts.every((part) => part.has(time)))
      .map((point) => ({
        ...point,
        byEngine: recordOf(ENGINE_NAMES, (engine) => engines[engine].get(point.time) as Traffic),
        byProtocol: recordOf(PROTOCOLS, (protocol) => protocols[protocol].get(point.time) as Traffic),
      }));
  }

  latest(): NodeTrafficPoint {
    return this.nodePoints("5m", 1)[0] as NodeTrafficPoint;
  }

  /** The topic's last whole second. Until it has a history, its average rates stand in. */
  latestOf(topic: Topic): TrafficPoint {
    const [point] = this.histories.watch(topic)?.series.points("5m", 1) ?? [];
    return (
      point ?? { time: this.latest().time, ...this.rates.ratesOf(topic.id), ackP50Ms: null, ackP99Ms: null }
    );
  }

  private nodeSeries(key: string): Series {
    return new Series(this.shelves.node.open(key, 0));
  }

  private meterOf(engine: EngineName, protocol: Protocol): Meter {
    let index = 0;
    while ((this.flows[index] as Flow).engine !== engine || (this.flows[index] as Flow).protocol !== protocol)
      index++;
    return (this.flows[index] as Flow).current;
  }
}
