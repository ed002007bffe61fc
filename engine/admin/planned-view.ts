/** What a dry run shows. Where new partitions would go is not decided yet, so their nodes are an example. */
import { AUTO_REPLICAS, MAX_AUTO_REPLICAS } from "../cluster/group-state";
import type { TopicPlan, TopicSettings } from "../topics/types";
import type { PartitionView, TopicView } from "./types";

type Figures = Omit<TopicView, "storage" | "autoReplicas" | "schemaFormat" | keyof TopicPlan["settings"]>;

/** No group has this id. */
const NO_GROUP = 0;

export const replicaCountOf = ({ settings }: TopicPlan, nodeCount: number): number =>
  settings.replicas === AUTO_REPLICAS ? Math.min(MAX_AUTO_REPLICAS, nodeCount) : settings.replicas;

export function shownSettings({
  schema,
  ...settings
}: TopicSettings): Omit<TopicSettings, "schema"> & Pick<TopicView, "schemaFormat"> {
  return { ...settings, schemaFormat: schema?.format ?? null };
}

export const emptyTopic = (name: string): Figures => ({
  name,
  createdAt: Date.now(),
  origin: null,
  holds: [],
  heldBack: false,
  partitionCount: 0,
  partitions: [],
  unavailablePartitions: 0,
  messages: 0,
  messagesEstimated: false,
  bytes: 0,
  health: "healthy",
  rates: { messagesIn: 0, messagesOut: 0, bytesIn: 0, bytesOut: 0 },
  sparkline: [],
  hint: null,
});

/** The topic with the plan's settings, storage and further partitions. */
export function withPlan(view: Figures, plan: TopicPlan, nodeIds: readonly number[]): TopicView {
  const replicas = replicaCountOf(plan, nodeIds.length);
  const holders = nodeIds.slice(0, replicas);
  const empty = { startOffset: 0, endOffset: 0, bytes: 0 };
  const added: Omit<PartitionView & { available: true }, "id"> = {
    available: true,
    ...empty,
    highWatermark: 0,
    spans: [{ engine: plan.storage.engine, ...empty }],
    group: NO_GROUP,
    leader: holders[0] as number,
    leaderEpoch: 0,
    replicas: holders,
    target: null,
    isr: holders,
    replicaStates: holders.map((node, at) => ({
      node,
      state: at === 0 ? "leader" : "in-sync",
      lagMessages: 0,
    })),
  };
  return {
    ...view,
    ...shownSettings(plan.settings),
    replicas,
    autoReplicas: plan.settings.replicas === AUTO_REPLICAS,
    storage: { ...plan.storage },
    partitionCount: plan.partitionCount,
    partitions: Array.from(
      { length: plan.partitionCount },
      (_, id) => view.partitions[id] ?? { id, ...added },
    ),
  };
}
