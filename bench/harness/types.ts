/** A scenario is a list of cells and the targets that judge them. A cell is one workload on one subject. */
import type { Address } from "../load/stream-socket";
import type { Scope } from "./scope";

export interface Settings {
  /** The length of one run. */
  readonly seconds: number;
  /** A cell reports the median of this many. */
  readonly runs: number;
  /** Tiny sizes, to check the harness. The figures mean nothing, so none is judged. */
  readonly smoke: boolean;
  readonly profile: boolean;
  /** Brokers that are already running, to be measured too. */
  readonly mqttPeer?: Address;
  readonly amqpPeer?: Address;
}

export type Metric =
  | "messagesPerSecond"
  | "messagesPerCpuSecond"
  | "megabytesPerSecond"
  | "p50Ms"
  | "p99Ms"
  | "p999Ms"
  | "memoryMb"
  | "kilobytesPerConnection"
  | "brokerCpuPercent"
  | "generatorCpuPercent"
  | "durationMs"
  | "files";

export type Figures = Partial<Record<Metric, number>>;

export interface Measurement extends Figures {
  readonly note?: string;
}

export interface CellId {
  readonly scenario: string;
  readonly workload: string;
  readonly subject: string;
}

export interface Result extends CellId, Measurement {
  readonly error?: string;
}

export interface Context {
  readonly scope: Scope;
  readonly settings: Settings;
  /** Fit for a file name. */
  readonly label: string;
}

/** Something slow to start, such as a server. Cells that name the same function share what it returns. */
export type Fixture<Value> = (context: Context) => Promise<Value>;

export interface Cell<Value = unknown> extends Omit<CellId, "scenario"> {
  readonly fixture: Fixture<Value>;
  /** Time allowed beyond the runs, where the usual is too little. */
  readonly extraTimeMs?: number;
  run(value: Value, context: Context): Promise<Measurement>;
}

/** Ties the type of `run`'s first argument to the fixture. */
export const cell = <Value>(definition: Cell<Value>): Cell => definition;

/** Holds when the metric stands in `relation` to `value`, or to `value` times another cell's metric. */
export interface Check {
  readonly metric: Metric;
  readonly relation: "≥" | "≤" | "<";
  readonly value: number;
  /** The other cell, by what differs from the one that is judged. */
  readonly times?: Partial<CellId>;
}

/** Judges BraidMQ's cells whose workload matches. */
export interface Target {
  readonly workload: RegExp;
  readonly anyOf: readonly Check[];
}

/** What the ranking must know of the cells whose workload matches. A later rule overrides an earlier one. */
export interface RankingRule {
  readonly workload: RegExp;
  /** Where the rate is fixed, or is not the point. */
  readonly by?: Metric;
  /** How often each byte that is counted goes to the disk. Once for `synced` and `interval`, unless given. */
  readonly diskCopies?: number;
  /** The peers that acknowledge what they have not synced, where BraidMQ has. */
  readonly lessDurable?: readonly string[];
}

export interface Scenario {
  readonly name: string;
  readonly summary: string;
  readonly targets: readonly Target[];
  readonly ranking?: readonly RankingRule[];
  /** A cell comes after those that it is compared with. */
  readonly cells: readonly Cell[];
}
