/** Starts and stops all that topics need in a cluster and not on a single node. */
import type { SharedCoordinator } from "../../cluster/coordinator";
import type { LeaderCalls } from "../../cluster/peers";
import { TICK_MS } from "../../cluster/replication/context";
import { Repeater } from "../../common/repeater";
import type { TopicChanges } from "../topic-editor";
import type { TopicPlanner } from "../topic-planner";
import { CatalogFollower } from "./catalog-follower";
import { ClusterEditor } from "./cluster-editor";
import type { LocalStore } from "./local-store";
import { Repairs } from "./repairs";
import { TopicGroups } from "./topic-groups";

export function startClusteredTopics(
  store: LocalStore,
  planner: TopicPlanner,
  coordinator: SharedCoordinator,
  peers: LeaderCalls,
): TopicChanges {
  const { host, lifecycle } = store;
  const topicGroups = new TopicGroups(host, coordinator);
  const follower = new CatalogFollower(host, lifecycle, (topic) => topicGroups.onTopicPut(topic));
  store.catalog = follower;
  const editor = new ClusterEditor(host, planner, follower, topicGroups, peers, coordinator);
  const repairs = new Repairs(host, lifecycle.members);
  host.groups.start();

  const { logger } = host.storage.context;
  const every = (pauseMs: number, name: string, job: () => Promise<void>): Repeater =>
    new Repeater({ name, pauseMs, logger, job });
  const repeaters = [
    every(TICK_MS, "replication", async () => host.groups.tick()),
    every(TICK_MS, "group splits", async () => void topicGroups.settle()),
    every(1_000, "repairs", () => repairs.run()),
    every(2_000, "topic groups", async () => {
      if (coordinator.reachable && (await editor.isInCharge())) await topicGroups.sweep();
    }),
  ];
  return {
    create: (request) => editor.create(request),
    change: (topic, change) => editor.change(topic, change),
    vanish: (topic, ending) => editor.vanish(topic, ending),
    delete: (topic, ifOrigin) => editor.delete(topic, ifOrigin),
    catchUp: () => editor.catchUp(),
    async close() {
      const stopping = repeaters.map((repeater) => repeater.stop());
      await Promise.all([host.groups.close(), coordinator.close(), ...stopping]);
      await Promise.all([editor.close(), follower.stop()]);
    },
  };
}
