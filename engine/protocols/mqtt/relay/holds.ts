/** Keeps in its topic what a reference in any session's queue points at. All who ask at once share one survey. */
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError } from "../../../common/errors";
import { Semaphore, SharedRounds } from "../../../common/serial";
import type { Hold, Partition } from "../../../topics/types";
import { liveNodesOf, type RelayContext } from "./context";
import { Debts, type Survey, sourceKey } from "./debts";

const METHOD = "mqtt.relay.debts";
const CALL_TIMEOUT_MS = 30_000;
/** A survey looks at every session, so surveys take at most a fifth of the time. */
const REST_PER_WORK = 4;
const MAX_REST_MS = 2_000;

const keyOf = ({ topic, index }: Partition): string => sourceKey(topic.id, index);

export class ReferenceHolds {
  private readonly rounds = new SharedRounds(() => this.surveyAll());
  private next = { sources: new Set<string>(), holds: new Map<string, Hold>() };
  private restsUntil = 0;
  /** By partition id, the holds that their topic has been told of, and must be told of again when they move. */
  private readonly reported = new Map<number, { partition: Partition; offset: number }>();

  constructor(private readonly context: RelayContext) {
    const debts = new Debts(context);
    const turns = new Semaphore(1);
    context.cluster.serve(METHOD, (sources: string[]) => turns.run(() => debts.survey(new Set(sources))));
  }

  /** For the references that were committed before the call. Rejects if some session's queue cannot be read. */
  async of(partitions: readonly Partition[]): Promise<Map<Partition, Hold>> {
    const { sources, holds } = this.next;
    for (const partition of partitions) sources.add(keyOf(partition));
    await this.rounds.next();
    const held = new Map<Partition, Hold>();
    for (const partition of partitions) {
      const hold = holds.get(keyOf(partition));
      if (hold) held.set(partition, hold);
    }
    return held;
  }

  async report(partition: Partition): Promise<Hold | undefined> {
    const hold = (await this.of([partition])).get(partition);
    if (hold) this.reported.set(partition.id, { partition, offset: hold.offset });
    return hold;
  }

  async sweep(): Promise<void> {
    const reported = [...this.reported.values()];
    if (reported.length === 0) return;
    const held = await this.of(reported.map(({ partition }) => partition));
    for (const { partition, offset } of reported) {
      if (held.get(partition)?.offset === offset && !partition.topic.deleted) continue;
      this.reported.delete(partition.id);
      this.context.topics.onHoldMoved(partition);
    }
  }

  private async surveyAll(): Promise<void> {
    const { context } = this;
    const { sources, holds } = this.next;
    this.next = { sources: new Set(), holds: new Map() };
    if (this.restsUntil > performance.now()) await sleep(this.restsUntil - performance.now());
    const startedAt = performance.now();
    const surveys = await Promise.all(
      liveNodesOf(context).map((nodeId) =>
        context.cluster.call<Survey>(nodeId, METHOD, [...sources], CALL_TIMEOUT_MS),
      ),
    );
    const now = performance.now();
    this.restsUntil = now + Math.min(MAX_REST_MS, REST_PER_WORK * (now - startedAt));

    for (const survey of surveys) {
      for (const group of survey.groups.keys()) {
        if (!surveys.some(({ groups }) => groups.get(group)))
          throw new BrokerError("LEADER_NOT_READY", "The queues of some MQTT sessions cannot be read now");
      }
      for (const [source, hold] of survey.holds)
        if (hold.offset < (holds.get(source)?.offset ?? Number.POSITIVE_INFINITY)) holds.set(source, hold);
    }
  }
}
