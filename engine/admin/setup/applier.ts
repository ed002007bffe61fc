/** Plans a setup against what exists, and carries the plan out. */
import type { Origin } from "../../access/audit";
import { BrokerError } from "../../common/errors";
import { forEachConcurrently } from "../../common/serial";
import type { AmqpModel } from "../../protocols/amqp/topology/model";
import { AmqpError } from "../../protocols/amqp/wire/errors";
import type { Broker } from "../../types";
import { AmqpScope } from "../amqp/scope";
import { capitalized, counted, quoted } from "../words";
import { AccountsPlanner } from "./accounts";
import { readTopology } from "./amqp-entries";
import { AmqpPlanner } from "./amqp-planner";
import { AmqpPruner } from "./amqp-pruner";
import { dump } from "./dump";
import { PHASES, Plan, type Step } from "./plan";
import { type TopicCalls, TopicPlanner } from "./topic-planner";
import type { Setup } from "./types";

const CONCURRENCY = 256;
const MAX_PROBLEMS_SHOWN = 20;

/** One line for each. */
export function refusalOf(code: "INVALID_ARGUMENT" | "OPERATION_REFUSED", lines: string[]): BrokerError {
  const more = lines.length - MAX_PROBLEMS_SHOWN;
  const shown = [...lines.slice(0, MAX_PROBLEMS_SHOWN), ...(more > 0 ? [`And ${more} more`] : [])];
  return new BrokerError(code, ["Nothing was changed.", ...shown].join("\n"));
}

export function lossOf({ place, change: { action, kind, name, removes } }: Step): string {
  const what = `${action === "delete" ? "Deleting" : "Changing"} the ${kind} ${quoted(name)}`;
  const loss =
    removes.messages > 0 ? `would lose ${counted(removes.messages, "message")}` : "may lose messages";
  return `${place}: ${what} ${loss}`;
}

export class Applier {
  private readonly scope: AmqpScope;

  constructor(
    private readonly broker: Broker,
    model: AmqpModel,
    private readonly topicCalls: TopicCalls,
  ) {
    this.scope = new AmqpScope(broker, model);
  }

  async dump(): Promise<Setup> {
    await this.catchUp();
    return dump(this.scope);
  }

  /** Throws if the setup is unsound. `caller` is the user who must not be pruned. */
  async plan(
    setup: Setup,
    { prune = false, caller = null as string | null, atStart = false } = {},
  ): Promise<Plan> {
    const { broker, scope } = this;
    await this.catchUp();
    const plan = new Plan(prune);
    const found = await readTopology(scope, plan.pacer);
    const pruner = new AmqpPruner(scope, found, setup, plan);
    const topics = new TopicPlanner(broker, this.topicCalls, plan);
    await topics.planAll(setup.topics, (name) => pruner.hasStayingQueue(name));
    await new AmqpPlanner(scope, found, setup, { plan, topics, pruner }).planAll();
    await pruner.planAll();
    await new AccountsPlanner(broker.access, plan).planAll(setup, caller);
    if (atStart) plan.holdBackMissing();
    if (plan.problems.length > 0) throw refusalOf("INVALID_ARGUMENT", [...plan.problems, ...plan.conflicts]);
    return plan;
  }

  /** Not atomic, but what is left after a failure is what a new plan finds. Each change gets an audit entry. */
  async carryOut(steps: readonly Step[], origin: Origin): Promise<void> {
    let doneCount = 0;
    for (const phase of PHASES) {
      const runs = new Map<Step["run"], Promise<unknown>>();
      const inPhase = steps.filter((step) => step.phase === phase);
      await forEachConcurrently(inPhase, CONCURRENCY, async ({ place, change, run }) => {
        if (!runs.has(run)) runs.set(run, run());
        await runs.get(run)?.catch((error: unknown) => {
          throw stoppedBy(
            error,
            `${place}:`,
            `Stopped after ${doneCount} of ${counted(steps.length, "change")}.`,
          );
        });
        doneCount++;
        const { action, kind, name, vhost, fields } = change;
        const details = Object.fromEntries(
          fields.map((field) => [field.name, field.to?.replace(/^"(.*)"$/, "$1") ?? ""]),
        );
        await this.broker.access.audit.note(origin, action + capitalized(kind), name, {
          details: { ...details, vhost: vhost ?? undefined, by: "apply" },
        });
      });
    }
  }

  private async catchUp(): Promise<void> {
    const { topics, access } = this.broker;
    await Promise.all([topics.catchUp(), this.scope.model.whenCurrent(), access.store.table.whenCurrent()]);
  }
}

function stoppedBy(error: unknown, place: string, progress: string): unknown {
  const say = (reason: string): string => `${progress} Apply again for the rest.\n${place} ${reason}`;
  if (error instanceof AmqpError) return new BrokerError("OPERATION_REFUSED", say(error.explanation));
  return error instanceof BrokerError ? new BrokerError(error.code, say(error.message)) : error;
}
