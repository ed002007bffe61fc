/** Plans what a setup adds to AMQP's topology. As with a client's declare, what exists cannot be changed. */
import { DEFAULT_VHOST } from "../../access/types";
import { invalid } from "../../common/errors";
import { AmqpError } from "../../protocols/amqp/wire/errors";
import { DefinitionsImport } from "../amqp/import";
import { Rights } from "../amqp/rights";
import type { AmqpScope } from "../amqp/scope";
import { capitalized, quoted } from "../words";
import {
  BINDING_DEFAULTS,
  bindingKeyOf,
  EXCHANGE_DEFAULTS,
  QUEUE_DEFAULTS,
  type Topology,
  VHOST_DEFAULTS,
} from "./amqp-entries";
import { type AmqpPruner, bindingNameOf } from "./amqp-pruner";
import { canonical, keyOf, withDefaults, withoutDefaults } from "./fields";
import { THE_NODE } from "./node-identity";
import { Conflict, type Outline, type Phase, type Plan } from "./plan";
import { changeOf, QUEUE_TOPIC_DEFAULTS } from "./topic-entries";
import { NOWHERE, requestOf, type TopicPlanner } from "./topic-planner";
import type { BindingEntry, ExchangeEntry, QueueEntry, Setup, VhostEntry } from "./types";

type Tables = Pick<QueueEntry, "arguments" | "policy">;
type Declare = (definitions: DefinitionsImport) => (() => Promise<unknown>) | undefined;

const inEffect = (tables: Tables): Record<string, unknown> => ({ ...tables.arguments, ...tables.policy });

export class AmqpPlanner {
  /** The first checks entries against those before them. The second looks again when a step's turn has come. */
  private readonly planned: DefinitionsImport;
  private readonly live: DefinitionsImport;
  private readonly listedTopics: Map<string, string | undefined>;

  constructor(
    private readonly scope: AmqpScope,
    private readonly found: Topology,
    private readonly setup: Setup,
    private readonly helpers: { plan: Plan; topics: TopicPlanner; pruner: AmqpPruner },
  ) {
    const rights = new Rights(scope, THE_NODE);
    this.planned = new DefinitionsImport(scope, rights, true);
    this.live = new DefinitionsImport(scope, rights, false);
    this.listedTopics = new Map(setup.topics?.map(({ name, storage }) => [name, storage]));
  }

  async planAll(): Promise<void> {
    const { vhosts, exchanges, queues, bindings } = this.setup;
    const { plan } = this.helpers;
    await plan.each(
      "vhost",
      vhosts,
      ({ name }) => name,
      (...entry) => this.planVhost(...entry),
    );
    await plan.each("exchange", exchanges, keyOf, (...entry) => this.planExchange(...entry));
    await plan.each("queue", queues, keyOf, (...entry) => this.planQueue(...entry));
    await plan.each("binding", bindings, bindingKeyOf, (...entry) => this.planBinding(...entry));
    plan.warnings.push(...this.planned.report.warnings);
  }

  private create(
    phase: Phase,
    place: string,
    what: Omit<Outline, "action">,
    declare: Declare,
    then?: () => Promise<void>,
  ): void {
    if (!declare(this.planned)) return;
    this.helpers.plan.add(phase, place, { action: "create", ...what }, async () => {
      await declare(this.live)?.();
      await then?.();
    });
  }

  /** A declare compares only some arguments, and no policy, so it would pass over other changes. */
  private requireSame(kind: string, wanted: Tables, current: Tables, declare: Declare): void {
    const refuse = (reason: string): never => {
      throw new Conflict(`${reason}. To change the ${kind}, delete it first`);
    };
    try {
      declare(this.planned);
    } catch (error) {
      if (!(error instanceof AmqpError)) throw error;
      refuse(capitalized(error.explanation));
    }
    const [asked, has] = [inEffect(wanted), inEffect(current)];
    for (const name of Object.keys(this.helpers.plan.prunes ? { ...has, ...asked } : asked)) {
      // An entry leaves out the usual type, and the declare has compared it.
      if (name !== "x-queue-type" && canonical(asked[name]) !== canonical(has[name]))
        refuse(`${quoted(name)} is ${canonical(has[name]) ?? "not set"}`);
    }
  }

  private planVhost(entry: VhostEntry, place: string, name: string): void {
    const type = this.scope.model.topology.hostsByName.get(name)?.defaultQueueType;
    if (type && type !== (entry.defaultQueueType ?? type))
      throw new Conflict(
        `The virtual host ${quoted(name)} has the default queue type ${type}, which cannot change`,
      );
    if (type) return;
    const fields = withDefaults(entry, VHOST_DEFAULTS);
    this.create("vhosts", place, { kind: "vhost", name }, (to) => to.planHost(fields));
  }

  private planExchange(entry: ExchangeEntry, place: string, key: string): void {
    const fields = withDefaults(entry, EXCHANGE_DEFAULTS);
    const { name, vhost } = fields;
    this.helpers.pruner.requireStaying(vhost);
    const declare: Declare = (to) => to.planExchange(fields);
    if (Object.keys(entry.policy ?? {}).some((each) => each !== "alternate-exchange"))
      throw invalid("policy takes only alternate-exchange");
    const known = this.found.exchanges.get(key);
    if (known) this.requireSame("exchange", entry, known.entry, declare);
    else this.create("exchanges", place, { kind: "exchange", name, vhost }, declare);
  }

  private async planQueue({ topic: given, ...entry }: QueueEntry, place: string, key: string): Promise<void> {
    const { plan, topics, pruner } = this.helpers;
    const { broker, model } = this.scope;
    const fields = withDefaults(entry, QUEUE_DEFAULTS);
    const { name, vhost, durable } = fields;
    pruner.requireStaying(vhost);
    const storage = inEffect(entry)["x-storage"] as "auto" | undefined;
    const isListed = vhost === DEFAULT_VHOST && this.listedTopics.has(name);
    const declare: Declare = (to) => to.planQueue(fields);
    const known = this.found.queues.get(key);
    const topic = known
      ? broker.queues.topicOf(known.queue)
      : vhost === DEFAULT_VHOST
        ? broker.topics.find(name)
        : undefined;
    const ownsTopic = !isListed && (!topic || topic.origin === "queue");
    if (given && !ownsTopic) {
      const reason = `The queue reads the ordinary topic ${quoted(name)}, whose settings belong under topics`;
      throw isListed ? invalid(reason) : new Conflict(reason);
    }

    if (!known) {
      if (isListed && !topic && storage && this.listedTopics.get(name) !== storage)
        throw invalid(`x-storage is ${storage}, so the topic ${quoted(name)} needs "storage: ${storage}"`);
      if (given)
        broker.topics.plan({
          ...requestOf("queue", given),
          namespace: NOWHERE,
          origin: { kind: "queue", durable },
        });
      const setTopic = async (): Promise<void> => {
        const queue = model.directory.find(this.scope.host(vhost), name);
        const own = queue && broker.queues.topicOf(queue);
        if (given && own) await broker.topics.change(own, changeOf(given));
      };
      return this.create("queues", place, { kind: "queue", name, vhost }, declare, setTopic);
    }
    // JSON has fewer types than a client's arguments, so a declare might refuse the queue's own dump.
    const { topic: _, ...current } = known.entry;
    if (canonical(current) !== canonical(withoutDefaults(entry, QUEUE_DEFAULTS)))
      this.requireSame("queue", entry, current, declare);
    if (!ownsTopic || !topic) return;
    const defaults = plan.prunes ? { ...QUEUE_TOPIC_DEFAULTS, storage: storage ?? "auto" } : {};
    const [outline, run] = (await topics.planChange(topic, withDefaults(given ?? {}, defaults))) ?? [];
    if (outline && run) plan.add("queues", place, { ...outline, kind: "queue", name, vhost }, run);
  }

  private planBinding(entry: BindingEntry, place: string, key: string): void {
    const fields = withDefaults(entry, BINDING_DEFAULTS);
    const { vhost } = fields;
    this.helpers.pruner.requireStaying(vhost, fields);
    if (this.found.bindings.has(key)) return;
    const what = { kind: "binding", name: bindingNameOf(fields), vhost } as const;
    this.create("bindings", place, what, (to) => to.planBinding(fields));
  }
}
