import { BrokerError } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { waitAtMost } from "../../../common/patience";
import { Repeater } from "../../../common/repeater";
import type { NewRecord } from "../../../records/record";
import type { Partition } from "../../../topics/types";
import type { Broker } from "../../../types";
import type { DueWill } from "../sessions/types";
import type { Subscriptions } from "../subscriptions/types";
import { Audiences } from "./audience";
import { Backlogs } from "./backlogs";
import { RELAY_KIND } from "./context";
import { Gate } from "./gate";
import { ReferenceHolds } from "./holds";
import { LiveDelivery } from "./live";
import { OnceAppender } from "./once/appender";
import { intentKey } from "./once/intent";
import { Publisher } from "./once/publisher";
import { Progress } from "./progress";
import { ReferenceCache } from "./reference-cache";
import { Stations } from "./stations";
import type { LiveClient, OnceSpace, Relay, Starts } from "./types";

const SWEEP_MS = 2_000;
/** What a relay has not passed on by then, its next home does. */
const CLOSE_PATIENCE_MS = 2_000;
const WILL_PACKET_ID = 0;

export class RelayService implements Relay {
  readonly references: ReferenceCache;
  private readonly live: LiveDelivery;
  private readonly backlogs: Backlogs;
  private readonly gate: Gate;
  private readonly stations: Stations;
  private readonly progress: Progress;
  private readonly appender: OnceAppender;
  private readonly sweepers: Repeater[];

  constructor(
    private readonly broker: Broker,
    subscriptions: Subscriptions<LiveClient>,
    logger: Logger,
    sweepMs = SWEEP_MS,
  ) {
    const { nodeId, topics, queues, cluster } = broker;
    const context = { nodeId, topics, queues, cluster, subscriptions, logger };
    const holds = new ReferenceHolds(context);
    const audiences = new Audiences(subscriptions);
    this.references = new ReferenceCache(context);
    this.live = new LiveDelivery(context);
    this.backlogs = new Backlogs(context);
    this.gate = new Gate(context, this.backlogs);
    this.appender = new OnceAppender(context, this.gate);
    this.stations = new Stations(
      { ...context, audiences, backlogs: this.backlogs, live: this.live, references: this.references },
      this.gate,
      holds,
    );
    this.progress = new Progress(context, this.backlogs, this.stations);

    queues.register(RELAY_KIND, {
      protocol: "mqtt",
      isIncidental: true,
      labelOf: () => "delivery to MQTT subscribers",
      onHome: (relay) => this.stations.onHome(relay),
      holdOf: (_relay, partition) => holds.report(partition),
    });
    // Those of MQTT's own writes that need a relay go through the appender, which asks the gate itself.
    topics.setWriteGate(({ topic }, protocol) =>
      protocol === "mqtt" ? undefined : this.gate.admit(topic, protocol),
    );

    const { references, backlogs, stations: relays } = this;
    const parts = { audiences, references, backlogs, holds, relays };
    this.sweepers = Object.entries(parts).map(
      ([name, part]) =>
        new Repeater({ name: `MQTT ${name}`, pauseMs: sweepMs, logger, job: () => sweep(part) }),
    );
  }

  get droppedLive(): number {
    return this.live.dropped;
  }

  async startsFor(filter: string): Promise<Starts | undefined> {
    return this.gate.relays.size === 0 ? undefined : this.backlogs.startsFor(filter);
  }

  oncePublisher(space?: OnceSpace): Publisher {
    return new Publisher(this.broker.topics, this.appender, space);
  }

  async publishWill(will: DueWill, partition: Partition, record: NewRecord): Promise<void> {
    const publisher = this.oncePublisher({
      entries: new Map(will.note ? [[intentKey(WILL_PACKET_ID), will.note]] : []),
      async write(changes) {
        for (const [, note] of changes) if (note) await will.saveNote(note);
      },
    });
    await publisher.publish({ packetId: WILL_PACKET_ID, partition, record }, will.qos);
    // What its client publishes next, such as "online", takes no relay and would overtake it.
    const relay = this.gate.relays.get(partition.topic.id);
    if (relay) await this.progress.whenPassed(relay, partition);
  }

  async close(): Promise<void> {
    const stops = [this.stations.close(), ...this.sweepers.map((sweeper) => sweeper.stop())];
    await waitAtMost(CLOSE_PATIENCE_MS, Promise.all(stops));
    await this.gate.close();
  }
}

/** What a failover cuts short, the next sweep does. */
async function sweep(part: { sweep(): unknown }): Promise<void> {
  try {
    await part.sweep();
  } catch (error) {
    if (!(error instanceof BrokerError)) throw error;
  }
}
