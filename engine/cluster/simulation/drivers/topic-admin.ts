/** Makes, changes and deletes topics, by records in the cluster's real catalog. */
import { ENGINE_NAMES } from "../../../storage/types";
import { type DefinitionFields, defineTopic } from "../../../topics/catalog/definition";
import { TopicRow } from "../../../topics/catalog/topic-row";
import { catalogPartitionOf, catalogRecord } from "../../../topics/replicas/catalog-log";
import { DEFAULT_SETTINGS } from "../../../topics/settings";
import { CATALOG_GROUP, FIRST_ID, sharedGroupId } from "../../group-ids";
import { AUTO_REPLICAS, EVERY_NODE, newGroup } from "../../group-state";
import { placeNewGroup } from "../../placement";
import type { Oracle } from "../checks/oracle";
import type { SimProcess } from "../world/sim-process";
import type { World } from "../world/world";
import type { Clients } from "./clients";

const MAX_PARTITIONS = 2;
const REPLICA_COUNTS = [AUTO_REPLICAS, AUTO_REPLICAS, 1, 2, 3, 4];

export class TopicAdmin {
  private readonly sharedReplicas: number;
  private nextId = FIRST_ID;

  constructor(
    private readonly world: World,
    private readonly oracle: Oracle,
    private readonly clients: Clients,
  ) {
    this.sharedReplicas = world.scheduler.random.pick(REPLICA_COUNTS);
  }

  /** All topics get the same slot, so that few shared groups have several partitions each. */
  foundCluster(): void {
    const { etcd } = this.world;
    const catalog = {
      id: CATALOG_GROUP,
      wanted: EVERY_NODE,
      partition: { topicId: CATALOG_GROUP, index: 0 },
    };
    const wanted = this.sharedReplicas;
    const shared = Array.from({ length: MAX_PARTITIONS }, (_, at) => ({
      id: sharedGroupId(0, at, wanted),
      wanted,
    }));
    for (const need of [catalog, ...shared]) {
      const fields = { ...need, replicas: placeNewGroup(need.id, need.wanted, etcd.nodes), leaderEpoch: 0 };
      const state = newGroup(fields, (node) => etcd.nodes.get(node)?.presence?.incarnation);
      etcd.writeGroup({ id: need.id, version: 0, state });
    }
  }

  async create(): Promise<void> {
    const { random, nowMs } = this.world.scheduler;
    const process = this.inCharge;
    if (!process) return;
    const engine = random.pick(ENGINE_NAMES);
    const replicas = engine === "segment" ? random.pick(REPLICA_COUNTS) : this.sharedReplicas;
    const definition = defineTopic({
      namespace: "default",
      placement: { engine, rule: "override" },
      settings: { ...DEFAULT_SETTINGS, replicas, flush: random.chance(0.3) ? "interval" : "always" },
      runs: [[0, engine === "segment" ? 1 : 1 + random.below(MAX_PARTITIONS), engine]],
      groupReplicas: replicas,
      ownGroups: false,
    });
    const topic = new TopicRow(this.nextId, `topic-${this.nextId}`, nowMs, 0, definition);
    this.nextId += MAX_PARTITIONS;
    const leader = process.host.groups.leaderOf(CATALOG_GROUP);
    const log = async (): Promise<void> => {
      if (process.host.groups.leaderOf(CATALOG_GROUP) !== leader) return;
      await this.log(process, topic);
    };
    await process.ask(
      "a new topic",
      engine === "segment" ? process.topicGroups.whileMaking(topic, log) : log(),
    );
  }

  switchEngine(): void {
    const engine = this.world.scheduler.random.pick(ENGINE_NAMES);
    this.redefine(() => ({ placement: { engine, rule: "override" } }));
  }

  /** A partition of a shared group splits off. */
  changeReplicas(): void {
    const { pick } = this.world.scheduler.random;
    const change = { replicas: pick(REPLICA_COUNTS), minInSyncReplicas: pick([0, 0, 1]) };
    this.redefine(({ settings }) => ({ settings: { ...settings, ...change }, ownGroups: true }));
  }

  delete(): void {
    this.withTopic((process, topic) => {
      this.oracle.doom(topic.id);
      void this.log(process, topic, true);
    });
  }

  private get inCharge(): SimProcess | undefined {
    return this.world.processes.find(({ actor, isInCharge }) => actor.isRunning && isInCharge);
  }

  private redefine(change: (fields: DefinitionFields) => Partial<DefinitionFields>): void {
    this.withTopic((process, { id, name, createdAt, groupSlot, definition }) => {
      const next = defineTopic({ ...definition, ...change(definition) });
      void this.log(process, new TopicRow(id, name, createdAt, groupSlot, next));
    });
  }

  private withTopic(use: (process: SimProcess, topic: TopicRow) => void): void {
    const process = this.inCharge;
    const topics = [...(process?.host.catalog.state.topics.values() ?? [])].slice(1);
    if (process && topics.length > 0) use(process, this.world.scheduler.random.pick(topics));
  }

  private async log(process: SimProcess, topic: TopicRow, deleted = false): Promise<void> {
    this.world.scheduler.trace(() => `topic ${topic.id} ${deleted ? "deleted" : topic.definition.json}`);
    const record = catalogRecord(topic, this.clients.newValue(), { deleted });
    await this.clients.append(process, catalogPartitionOf(process.host), [record]);
  }
}
