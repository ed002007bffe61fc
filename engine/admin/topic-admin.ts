import type { Metrics } from "../metrics/metrics";
import type { TopicPlan, TopicSettings } from "../topics/types";
import type { Broker } from "../types";
import { warningsFor } from "./advice";
import type { HealthCheck } from "./health";
import { requireTopic } from "./messages/require";
import { TopicList } from "./topic-list";
import { TopicViews } from "./topic-view";
import type { Loss, TopicAdmin } from "./types";

const NOTHING: Loss = { messages: 0, bytes: 0 };

/** A field that is present and undefined would hide the value that it is merged over. */
function definedIn(settings: Partial<TopicSettings>): Partial<TopicSettings> {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

function changesRetention({ settings: before }: TopicPlan, { settings: after }: TopicPlan): boolean {
  return (["retentionMs", "retentionBytes", "cleanupPolicy"] as const).some(
    (key) => before[key] !== after[key],
  );
}

export function createTopicAdmin(broker: Broker, metrics: Metrics, health: HealthCheck): TopicAdmin {
  const { topics } = broker;
  const views = new TopicViews(broker, metrics, health);
  const list = new TopicList(broker, metrics, health);

  return {
    async listTopics(request) {
      const page = await list.page(request);
      return { ...page, items: await views.ofAll(page.items, request.brief) };
    },

    getTopic: async ({ name }) => views.of(requireTopic(topics, name)),

    async createTopic({ name, partitions, storage, dryRun = false, ...settings }) {
      const request = {
        name,
        partitions,
        storage: storage === "auto" ? undefined : storage,
        settings: definedIn(settings),
      };
      const plan = topics.plan(request);
      const view = dryRun ? views.ofPlan(name, plan) : await views.of(await topics.create(request));
      return { ...view, dryRun, warnings: warningsFor(undefined, plan), removes: NOTHING };
    },

    async updateTopic({ name, partitions, storage, dryRun = false, ...settings }) {
      const topic = requireTopic(topics, name);
      const change = { partitions, storage, settings: definedIn(settings) };
      const plan = topics.planChange(topic, change);
      const warnings = warningsFor(topic, plan);
      const removes = changesRetention(topic, plan)
        ? await topics.previewRetention(topic, plan.settings)
        : NOTHING;
      if (!dryRun) await topics.change(topic, change);
      const view = await views.of(topic);
      return { ...(dryRun ? views.withPlan(view, plan) : view), dryRun, warnings, removes };
    },

    async deleteTopic({ name, dryRun = false }) {
      const topic = requireTopic(topics, name);
      const view = await views.of(topic);
      if (!dryRun) await topics.delete(topic);
      return { ...view, dryRun, warnings: [], removes: { messages: view.messages, bytes: view.bytes } };
    },
  };
}
