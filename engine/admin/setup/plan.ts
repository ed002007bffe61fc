/** What an apply would do, and what stands in its way. Making one changes nothing. */
import { DEFAULT_VHOST } from "../../access/types";
import { BrokerError, invalid } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { AmqpError } from "../../protocols/amqp/wire/errors";
import { capitalized } from "../words";
import type { SetupChange, SetupKind } from "./types";

/** In order. What is made comes before what goes, so that a failure on the way leaves too much and not too little. */
export const PHASES = [
  "topics",
  "vhosts",
  "exchanges",
  "queues",
  "bindings",
  "users",
  // Before the rules, or a user would outlast its `deny`.
  "old users",
  "rules",
  "old bindings",
  "old queues",
  "old exchanges",
  "old vhosts",
  "old topics",
] as const;
export type Phase = (typeof PHASES)[number];

export interface Step {
  readonly phase: Phase;
  /** Such as `topics[3]`, or `topics` for one that the list lacks. */
  readonly place: string;
  readonly change: SetupChange;
  /** Steps that share one are done by one call of it. */
  readonly run: () => Promise<unknown>;
}

export type Outline = Pick<SetupChange, "action" | "kind" | "name"> & Partial<SetupChange>;

/** The entry is sound, but what exists cannot be changed to it. */
export class Conflict extends Error {}

const REFUSAL = /^INVALID_|_NOT_FOUND$|^LIMIT_REACHED$|^OPERATION_REFUSED$/;

const isMissing = (error: unknown): boolean =>
  error instanceof AmqpError
    ? error.reply === "NOT_FOUND"
    : error instanceof BrokerError && error.code.endsWith("_NOT_FOUND");

export class Plan {
  readonly steps: Step[] = [];
  /** Each of these starts with a place and a colon. */
  readonly problems: string[] = [];
  readonly conflicts: string[] = [];
  readonly warnings: string[] = [];
  /** How many of the problems are that an entry refers to something which is not there. */
  missingCount = 0;
  unchanged = 0;
  readonly pacer = new Pacer();

  constructor(readonly prunes: boolean) {}

  add(phase: Phase, place: string, outline: Outline, run: Step["run"]): void {
    const { action, kind, name, vhost = null, fields = [], warnings = [] } = outline;
    const { removes = { messages: 0, bytes: 0 }, losesData = removes.messages > 0 } = outline;
    const shownVhost = vhost === DEFAULT_VHOST ? null : vhost;
    const change = { action, kind, name, vhost: shownVhost, fields, removes, losesData, warnings };
    this.steps.push({ phase, place, change, run });
  }

  /** With all else in place, what is missing has been deleted since the file was last applied. */
  holdBackMissing(): void {
    const createsNothing = this.steps.every(({ change }) => change.action !== "create");
    if (createsNothing && this.missingCount === this.problems.length)
      this.conflicts.push(...this.problems.splice(0));
  }

  /** Notes a refusal, and goes on. */
  async check(place: string, work: () => Promise<void> | void): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (error instanceof Conflict) this.conflicts.push(`${place}: ${error.message}`);
      else if (error instanceof AmqpError) this.problems.push(`${place}: ${capitalized(error.explanation)}`);
      else if (error instanceof BrokerError && REFUSAL.test(error.code))
        this.problems.push(`${place}: ${error.message}`);
      else throw error;
      if (isMissing(error)) this.missingCount++;
    }
  }

  /** Plans each entry of a list, and resolves with their keys. */
  async each<Entry>(
    kind: SetupKind,
    entries: readonly Entry[] | undefined,
    keyOf: (entry: Entry) => string,
    plan: (entry: Entry, place: string, key: string) => Promise<void> | void,
  ): Promise<Set<string>> {
    const places = new Map<string, string>();
    for (const [at, entry] of entries?.entries() ?? []) {
      if (this.pacer.due) await this.pacer.rest();
      const place = `${kind}s[${at}]`;
      const stepCount = this.steps.length;
      await this.check(place, async () => {
        const key = keyOf(entry);
        if (places.has(key)) throw invalid(`This ${kind} is also given at ${places.get(key)}`);
        places.set(key, place);
        await plan(entry, place, key);
        if (this.steps.length === stepCount) this.unchanged++;
      });
    }
    return new Set(places.keys());
  }
}
