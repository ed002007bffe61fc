import { stayingCount } from "../../cluster/placement";
import { hasCode, messageOf } from "../../common/errors";
import { Captures } from "../../topics/catalog/captures";
import { compacts, DEFAULT_SETTINGS, expires, withSettings } from "../../topics/settings";
import type { Topic, TopicRequest, TopicSettings } from "../../topics/types";
import type { Broker } from "../../types";
import { ADOPTION_WARNING, warningsFor } from "../advice";
import type { Served } from "../gate/types";
import { checkSchema } from "../messages/schemas";
import type { TopicAdmin } from "../types";
import { quoted } from "../words";
import { changesOf, withDefaults, withoutDefaults } from "./fields";
import { OWN, THE_NODE } from "./node-identity";
import { Conflict, type Outline, type Plan } from "./plan";
import { changeOf, type Fields, fieldsOf, isSetUp, TOPIC_DEFAULTS } from "./topic-entries";
import type { TopicEntry } from "./types";

/** For their dry runs, which count what would go. */
export type TopicCalls = Pick<Served<TopicAdmin>, "updateTopic" | "deleteTopic">;

function keepsLess(before: TopicSettings, after: TopicSettings): boolean {
  const limit = (settings: TopicSettings, name: "retentionMs" | "retentionBytes"): number =>
    expires(settings) && settings[name] >= 0 ? settings[name] : Number.POSITIVE_INFINITY;
  return (["retentionMs", "retentionBytes"] as const).some(
    (name) => limit(after, name) < limit(before, name),
  );
}

export function requestOf(name: string, fields: Fields): TopicRequest {
  const { storage, ...rest } = changeOf(fields);
  return { name, ...rest, storage: storage === "auto" ? undefined : storage };
}

/** Where no name is taken, to check an entry by itself. */
export const NOWHERE = "hidden:plan";

export class TopicPlanner {
  /** Of the entries so far. The catalog's own check knows only the topics that exist. */
  private readonly captures = new Captures();

  constructor(
    private readonly broker: Broker,
    private readonly calls: TopicCalls,
    private readonly plan: Plan,
  ) {}

  /** `queueOn` tells whether a queue that stays reads a topic. */
  async planAll(entries: TopicEntry[] | undefined, queueOn: (name: string) => boolean): Promise<void> {
    const { plan, broker } = this;
    const names = await plan.each(
      "topic",
      entries,
      ({ name }) => name,
      (entry, place) => this.planEntry(entry, place),
    );
    if (!plan.prunes || !entries) return;
    for (const topic of [...broker.topics.all()]) {
      if (plan.pacer.due) await plan.pacer.rest();
      if (names.has(topic.name) || topic.deleted || !isSetUp(topic)) continue;
      await plan.check("topics", async () => {
        if (queueOn(topic.name))
          throw new Conflict(`The topic ${quoted(topic.name)} is not listed, but its queue stays`);
        await this.planDeletion(topic);
      });
    }
  }

  /** Nothing if the topic is as wanted. `adopts` makes a queue's topic an ordinary one. */
  async planChange(
    topic: Topic,
    wanted: Fields,
    adopts = false,
  ): Promise<[Omit<Outline, "kind" | "name">, run: () => Promise<void>] | undefined> {
    const { topics } = this.broker;
    const before = fieldsOf(topic);
    // Naming a retention is what adopts, and any other change that did would replace an unnamed one.
    const adoption = adopts && { retentionMs: wanted.retentionMs ?? DEFAULT_SETTINGS.retentionMs };
    const changed: Fields = { ...withoutDefaults(wanted, before), ...adoption };
    if (Object.keys(changed).length === 0) return undefined;
    if (
      changed.partitions !== undefined &&
      changed.partitions > 0 &&
      changed.partitions < topic.partitionCount
    )
      throw new Conflict(
        `The topic ${quoted(topic.name)} has ${topic.partitionCount} partitions, and cannot go down to ${changed.partitions}`,
      );
    if (changed.schema) await checkSchema(changed.schema);
    const change = changeOf(changed);
    const after = this.againstWhatExists(wanted, topic, () => topics.planChange(topic, change));
    const warnings = warningsFor(topic, after, this.nodeCount);
    if (after.isAdopted) warnings.push(ADOPTION_WARNING);
    const outline = { action: "update", fields: changesOf(changed, before), warnings } as const;
    const run = (): Promise<void> => topics.change(topic, change);
    const startsCompaction = compacts(after.settings) && !compacts(topic.settings);
    if (!startsCompaction && !keepsLess(topic.settings, after.settings)) return [outline, run];

    const cost = await this.calls.updateTopic({ ...changed, name: topic.name, dryRun: true }, THE_NODE, OWN);
    const losesData =
      cost.removes.messages > 0 || cost.unavailablePartitions > 0 || (startsCompaction && cost.messages > 0);
    return [{ ...outline, removes: cost.removes, warnings: cost.warnings, losesData }, run];
  }

  /** A refusal of fields that are sound by themselves is a conflict, and no mistake in the file. */
  private againstWhatExists<Planned>(fields: Fields, topic: Topic | undefined, plan: () => Planned): Planned {
    try {
      return plan();
    } catch (error) {
      const { topics, cluster } = this.broker;
      if (hasCode(error, "INVALID_SETTING")) {
        withSettings(DEFAULT_SETTINGS, changeOf(fields).settings, cluster.nodes);
        topics.plan({ ...requestOf("topic", { ...fields, mqttFilters: [] }), namespace: NOWHERE });
      } else if (!topic || !hasCode(error, "INVALID_REPLICAS")) throw error;
      throw new Conflict(messageOf(error));
    }
  }

  private get nodeCount(): number {
    return Math.max(1, stayingCount(this.broker.cluster.nodes));
  }

  private async planEntry({ name, ...given }: TopicEntry, place: string): Promise<void> {
    const { plan } = this;
    const { topics } = this.broker;
    const mqttFilters = given.mqttFilters && [...new Set(given.mqttFilters)];
    const fields = withDefaults<Fields, Fields>({ ...given, mqttFilters }, plan.prunes ? TOPIC_DEFAULTS : {});
    const topic = topics.find(name);
    if (topic) {
      const [outline, run] = (await this.planChange(topic, fields, topic.origin === "queue")) ?? [];
      if (outline && run) plan.add("topics", place, { ...outline, kind: "topic", name }, run);
    } else {
      if (fields.schema) await checkSchema(fields.schema);
      const request = requestOf(name, fields);
      const planned = this.againstWhatExists(fields, undefined, () => topics.plan(request));
      const warnings = warningsFor(undefined, planned, this.nodeCount);
      plan.add("topics", place, { action: "create", kind: "topic", name, warnings }, () =>
        this.create(request, fields),
      );
    }
    this.captures.checkFree(name, mqttFilters ?? []);
    if (mqttFilters) this.captures.add({ name, settings: { mqttFilters } } as unknown as Topic);
  }

  /** Another node may apply the same file at the same time. Whoever else was first gets a new plan. */
  private async create(request: TopicRequest, fields: Fields): Promise<void> {
    const { topics } = this.broker;
    await topics.create(request).catch(async (error: unknown) => {
      if (!hasCode(error, "TOPIC_EXISTS")) throw error;
      if (!topics.find(request.name)) await topics.catchUp();
      const topic = topics.find(request.name);
      if (!topic || Object.keys(withoutDefaults<Fields>(fields, fieldsOf(topic))).length > 0) throw error;
    });
  }

  private async planDeletion(topic: Topic): Promise<void> {
    const { name } = topic;
    const { removes, warnings, unavailablePartitions } = await this.calls.deleteTopic(
      { name, dryRun: true },
      THE_NODE,
      OWN,
    );
    const losesData = removes.messages > 0 || unavailablePartitions > 0;
    this.plan.add(
      "old topics",
      "topics",
      { action: "delete", kind: "topic", name, removes, warnings, losesData },
      async () => topic.deleted || this.broker.topics.delete(topic),
    );
  }
}
