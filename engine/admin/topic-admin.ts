import { setTimeout as sleep } from "node:timers/promises";
import type { Identity } from "../access/types";
import { AUTO_REPLICAS } from "../cluster/group-state";
import { BrokerError } from "../common/errors";
import { filterProblem } from "../common/mqtt-filter";
import type { Metrics } from "../metrics/metrics";
import type { Topic, TopicPlan, TopicSettings } from "../topics/types";
import type { Broker } from "../types";
import { ADOPTION_WARNING, heldWarnings, owedWarnings, uncountedWarnings, warningsFor } from "./advice";
import type { Inventories } from "./gate/inventory";
import { Sight } from "./gate/sight";
import type { Served } from "./gate/types";
import type { HealthCheck } from "./health";
import { requireTopic } from "./messages/require";
import { emptyTopic, withPlan } from "./planned-view";
import { RetentionPreview } from "./retention-preview";
import { holderSeenBy, holdsSeenBy } from "./topic-holds";
import { TopicList } from "./topic-list";
import { TopicViews } from "./topic-view";
import type { Loss, TopicAdmin, TopicFields, TopicView } from "./types";

const NOTHING: Loss = { messages: 0, bytes: 0 };
/** How long the answer to a change waits for the leaders that the change gave work to. */
const LEADER_START_MS = 3_000;
const LEADER_CHECK_MS = 20;

export function settingsOf(fields: Omit<TopicFields, "partitions" | "storage">): Partial<TopicSettings> {
  if (typeof fields.replicas === "number" && fields.replicas < 1)
    throw new BrokerError(
      "INVALID_REPLICAS",
      `replicas must be at least 1, or "auto", not ${fields.replicas}`,
    );
  const settings = { ...fields, replicas: fields.replicas === "auto" ? AUTO_REPLICAS : fields.replicas };
  // A field that is present and undefined would hide the value that it is merged over.
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

function changesRetention({ settings: before }: TopicPlan, { settings: after }: TopicPlan): boolean {
  return (["retentionMs", "retentionBytes", "cleanupPolicy"] as const).some(
    (key) => before[key] !== after[key],
  );
}

export function createTopicAdmin(
  broker: Broker,
  metrics: Metrics,
  health: HealthCheck,
  inventories: Inventories,
): Served<TopicAdmin> {
  const { topics } = broker;
  const views = new TopicViews(broker, metrics, health);
  const list = new TopicList(broker, metrics, health, inventories);
  const retention = new RetentionPreview(broker);

  /** Those that take replicas. */
  function activeNodes(): number[] {
    const active = [...broker.cluster.nodes.values()].filter(({ status }) => status === "active");
    return active.length > 0 ? active.map(({ id }) => id).sort((a, b) => a - b) : [broker.nodeId];
  }

  async function viewOf(topic: Topic, identity: Identity): Promise<TopicView> {
    const view = await views.of(topic);
    return { ...view, holds: view.holds && holdsSeenBy(new Sight(identity), view.holds) };
  }

  /** The catalog's own refusal would name the other topic. */
  function refuseUnseenCaptures(filters: readonly string[] = [], sight: Sight): void {
    for (const filter of sight.isTotal ? [] : filters) {
      if (filterProblem(filter) || [...topics.capturesWithin(filter)].every((each) => sight.hasTopic(each)))
        continue;
      throw new BrokerError(
        "INVALID_SETTING",
        `The filter ${JSON.stringify(filter)} overlaps what another topic captures`,
      );
    }
  }

  async function viewOnceLed(topic: Topic, identity: Identity): Promise<TopicView> {
    const deadline = performance.now() + LEADER_START_MS;
    for (; ; await sleep(LEADER_CHECK_MS)) {
      const view = await viewOf(topic, identity);
      if (view.unavailablePartitions === 0 || performance.now() > deadline) return view;
    }
  }

  return {
    async listTopics(request, identity) {
      const page = await list.page(request, new Sight(identity));
      return { ...page, items: await views.ofAll(page.items, request.brief) };
    },

    getTopic: async ({ name }, identity) => viewOf(requireTopic(topics, name), identity),
    getTopicToImport: async ({ name }, identity) => viewOf(requireTopic(topics, name), identity),

    async createTopic({ name, partitions, storage, dryRun = false, ...settings }, identity) {
      refuseUnseenCaptures(settings.mqttFilters, new Sight(identity));
      const request = {
        name,
        partitions,
        storage: storage === "auto" ? undefined : storage,
        settings: settingsOf(settings),
      };
      const plan = topics.plan(request);
      const nodeIds = activeNodes();
      const view = dryRun
        ? withPlan(emptyTopic(name), plan, nodeIds)
        : await viewOnceLed(await topics.create(request), identity);
      return { ...view, dryRun, warnings: warningsFor(undefined, plan, nodeIds.length), removes: NOTHING };
    },

    async updateTopic({ name, partitions, storage, dryRun = false, ...settings }, identity) {
      const sight = new Sight(identity);
      refuseUnseenCaptures(settings.mqttFilters, sight);
      const topic = requireTopic(topics, name);
      const change = { partitions, storage, settings: settingsOf(settings) };
      const plan = topics.planChange(topic, change);
      const nodeIds = activeNodes();
      const warnings = warningsFor(topic, plan, nodeIds.length);
      const { removes, uncounted, heldBy } = changesRetention(topic, plan)
        ? await retention.of(topic, plan.settings)
        : { removes: NOTHING, uncounted: 0, heldBy: [] };
      warnings.push(
        ...uncountedWarnings(uncounted),
        ...heldWarnings([...new Set(heldBy.map((holder) => holderSeenBy(sight, holder)))]),
      );
      if (plan.isAdopted) warnings.push(ADOPTION_WARNING);
      if (dryRun) {
        const view = withPlan(await viewOf(topic, identity), plan, nodeIds);
        return { ...view, origin: plan.isAdopted ? null : view.origin, dryRun, warnings, removes };
      }
      const startsLeaders =
        plan.partitionCount > topic.partitionCount || plan.settings.replicas !== topic.settings.replicas;
      await topics.change(topic, change);
      return {
        ...(await (startsLeaders ? viewOnceLed : viewOf)(topic, identity)),
        dryRun,
        warnings,
        removes,
      };
    },

    async deleteTopic({ name, dryRun = false }, identity) {
      const topic = requireTopic(topics, name);
      const view = await viewOf(topic, identity);
      if (!dryRun) await topics.delete(topic);
      return {
        ...view,
        dryRun,
        warnings: [
          ...uncountedWarnings(view.unavailablePartitions),
          ...owedWarnings(view.holds?.map(({ holder }) => holder) ?? []),
        ],
        removes: { messages: view.messages, bytes: view.bytes },
      };
    },
  };
}
