/** The relays whose home is this node: lets those doze that are idle, and removes those that nothing needs. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { Batcher } from "../../../common/batcher";
import { chunksOf } from "../../../common/lists";
import { Pacer } from "../../../common/pacer";
import { forEachConcurrently } from "../../../common/serial";
import type { QueueDefinition } from "../../../queues/types";
import { partitionsOf } from "./context";
import type { Gate } from "./gate";
import type { ReferenceHolds } from "./holds";
import type { PumpContext } from "./pump";
import { Station } from "./station";

/** A subscriber that reconnects with a clean session finds its relays still there. */
const GRACE_SWEEPS = 5;
const REVIEWED_AT_ONCE = 256;
const RETIRED_AT_ONCE = 1_000;

export class Stations {
  private readonly stations = new Map<QueueDefinition, Station>();
  /** Those that no subscription matches. */
  private readonly unwanted = new Set<Station>();
  private readonly arrivals = new Batcher<Station, void>({ items: REVIEWED_AT_ONCE, running: 1 }, (some) =>
    this.review(some, (station) => station.isStill).then(() => []),
  );
  private surveyedVersions = "";
  private isClosed = false;

  constructor(
    private readonly context: PumpContext,
    private readonly gate: Gate,
    private readonly holds: ReferenceHolds,
  ) {}

  onHome(relay: QueueDefinition): () => void {
    const station = new Station(this.context, relay);
    if (!this.isClosed) this.stations.set(relay, station);
    this.context.backlogs.note(relay);
    this.surveyedVersions = "";
    void this.arrivals.run(station);
    return () => {
      this.stations.delete(relay);
      this.unwanted.delete(station);
      void station.stop();
    };
  }

  /** Absent unless the relay's home is here. */
  find(relay: QueueDefinition): Station | undefined {
    return this.stations.get(relay);
  }

  async sweep(): Promise<void> {
    if (!this.gate.isCurrent) return;
    await this.clearStaleMarks();
    const idle = await this.survey();
    for (const some of chunksOf(idle, REVIEWED_AT_ONCE)) {
      await Promise.all([this.review(some, ({ pump }) => pump?.wasUsed === false), nextTurn()]);
    }
    const due = [...this.unwanted].filter((station) => ++station.unwantedSweeps > GRACE_SWEEPS);
    const free = await this.withoutHolds(due);
    for (let at = 0; at < free.length && !this.isClosed; at += RETIRED_AT_ONCE)
      await this.retire(free.slice(at, at + RETIRED_AT_ONCE));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const stops = Array.from(this.stations.values(), (station) => station.stop());
    this.stations.clear();
    await Promise.all(stops);
  }

  private isHere(station: Station): boolean {
    return this.stations.get(station.relay) === station;
  }

  private isWanted({ relay }: Station): boolean {
    const topic = this.context.queues.topicOf(relay);
    return !this.gate.isCurrent || (topic !== undefined && this.gate.isWanted(topic, "mqtt"));
  }

  private async review(some: readonly Station[], isStillDue: (station: Station) => boolean): Promise<void> {
    const statuses = await this.context.queues
      .statuses(some.map(({ relay }) => relay))
      .catch(() => undefined);
    for (const station of some)
      if (this.isHere(station) && isStillDue(station)) station.review(statuses?.get(station.relay.id));
  }

  /** Notes which are unwanted, and returns those that have pumped nothing since the last sweep. */
  private async survey(): Promise<Station[]> {
    const versions = `${this.context.subscriptions.version}:${this.context.topics.routingVersion}`;
    const mayHaveChanged = versions !== this.surveyedVersions;
    this.surveyedVersions = versions;
    const idle: Station[] = [];
    const pacer = new Pacer();
    for (const station of this.stations.values()) {
      if (station.missesPartitions || station.pump?.isStopped) station.wake();
      const { pump } = station;
      if (!pump && !mayHaveChanged) continue;
      if (pump?.wasUsed) pump.wasUsed = false;
      else if (pump) idle.push(station);
      if (mayHaveChanged && !this.isWanted(station)) this.unwanted.add(station);
      else if (mayHaveChanged && this.unwanted.delete(station)) station.unwantedSweeps = 0;
      if (pacer.due) await pacer.rest();
    }
    return idle;
  }

  /** Once a pump consumes here, an earlier home that marked the relay can no longer delete it. */
  private async clearStaleMarks(): Promise<void> {
    const stale: string[] = [];
    for (const id of [...this.gate.marked]) {
      const relay = this.context.queues.findById(id);
      const station = relay && this.stations.get(relay);
      station?.wake();
      await station?.pump?.started;
      if (station || !relay) stale.push(id);
    }
    await this.gate.setMarks(stale, false);
  }

  private async withoutHolds(some: readonly Station[]): Promise<Station[]> {
    if (some.length === 0) return [];
    const partitions = some.flatMap(({ relay }) => partitionsOf(this.context, relay));
    const held = new Set([...(await this.holds.of(partitions)).keys()].map(({ topic }) => topic.id));
    return some.filter((station) => !held.has(station.relay.topicId) && this.isHere(station));
  }

  /** A write that passed the gate before the mark was for a subscription that this node sees after the mark. */
  private async retire(some: readonly Station[]): Promise<void> {
    const { queues } = this.context;
    await this.gate.setMarks(
      some.map(({ relay }) => relay.id),
      true,
    );
    try {
      const unwanted = some.filter((station) => !this.isWanted(station));
      await Promise.all(unwanted.map((station) => station.stop()));
      const free = await this.withoutHolds(unwanted);
      await forEachConcurrently(free, RETIRED_AT_ONCE, ({ relay }) =>
        queues.delete(relay, { ifUnused: true }),
      );
    } finally {
      await this.clearStaleMarks();
    }
  }
}
