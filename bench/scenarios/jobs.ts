/** A job says what is to be done, and each broker does it in its own way. */
import type { Scope } from "../harness/scope";
import { type Cell, type Context, cell, type Fixture, type Measurement } from "../harness/types";
import type { FlowShape } from "../load/flow";
import { type Door, type Link, startLinks } from "../load/links";
import type { Measured } from "../measure/runs";
import type { Durability } from "../peers/types";
import { measureWarm } from "./subjects";

/** Kafka's is a stream, AMQP's a work queue with an ack for each message, and MQTT's pub/sub. */
export type Protocol = "Kafka" | "AMQP" | "MQTT";

export interface Job extends Omit<FlowShape, "batch" | "keys"> {
  /** `unconfirmed` is MQTT's QoS 0. */
  readonly durability: Durability | "memory" | "unconfirmed";
  readonly from: Protocol;
  /** With none, the messages are only stored, and all the publishers share one destination. */
  readonly to?: Protocol;
  readonly publishers: number;
  /** For each publisher. One unless given. */
  readonly receivers?: number;
  /** For BraidMQ, which otherwise chooses. */
  readonly engine?: "segment" | "kv";
  /** MQTT.js or amqplib, in place of the raw generator. */
  readonly isStock?: boolean;
}

export const PROTOCOLS: readonly Protocol[] = ["Kafka", "AMQP", "MQTT"];
export const USUAL = { durability: "synced", publishers: 4, valueBytes: 100, inFlight: 1000 } as const;
export const STREAM: Job = { ...USUAL, from: "Kafka" };
export const QUEUE: Job = { ...USUAL, from: "AMQP", to: "AMQP" };
export const PUB_SUB: Job = { ...USUAL, from: "MQTT", to: "MQTT" };

/** So that the next batches are on their way while one is stored. */
const BATCHES_IN_FLIGHT = 4;

export const batchOf = ({ inFlight, perSecond }: Job): number =>
  perSecond ? 1 : Math.ceil(inFlight / BATCHES_IN_FLIGHT);

export interface Broker<Server extends Measured> {
  readonly subject: string;
  readonly fixture: Fixture<Server>;
  /** Returns what makes a destination, and gives the doors into it and out of it. */
  open(server: Server, scope: Scope, job: Job): Promise<(index: number) => Promise<readonly [Door, Door]>>;
}

/** Runs a job on one broker. */
export type Contender = (workload: string, job: Job) => Cell;

const SMOKE_PUBLISHERS = 100;

/** The tail of a latency needs all the samples in one run. */
export const asOneRun = ({ settings, ...context }: Context): Context => ({
  ...context,
  settings: { ...settings, seconds: settings.seconds * settings.runs, runs: 1 },
});

export function notingShortfall(figures: Measurement, perSecond: number): Measurement {
  const hasKeptUp = (figures.messagesPerSecond ?? 0) > 0.95 * perSecond;
  return hasKeptUp ? figures : { ...figures, note: "fell behind, so its latency grows with the run" };
}

export const contender =
  <Server extends Measured>({ subject, fixture, open }: Broker<Server>): Contender =>
  (workload, job) =>
    cell({
      workload,
      subject,
      fixture,
      extraTimeMs: 60_000,
      async run(server, context) {
        const { scope, settings } = context;
        const { to, receivers = 1, perSecond } = job;
        const publishers = settings.smoke ? Math.min(job.publishers, SMOKE_PUBLISHERS) : job.publishers;
        const destination = await open(server, scope, job);
        const links: Link[] = [];
        while (links.length < publishers) {
          const [from, exit] = await destination(links.length);
          if (to) links.push({ from, to: Array<Door>(receivers).fill(exit) });
          else links.push(...Array<Link>(publishers).fill({ from, to: [] }));
        }
        const load = await startLinks(scope, links, { ...job, batch: batchOf(job) });
        if (!perSecond) return measureWarm(context, server, load);
        return notingShortfall(await measureWarm(asOneRun(context), server, load), perSecond);
      },
    });
