/** Makes, changes and deletes topics, by records in the cluster's real catalog. */
import { ENGINE_NAMES, type EngineName } from "../../../storage/types";
import type { Random } from "../../../testing/random";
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

interface NewTopic {
  readonly engine?: EngineName;
  readonly replicas?: number;
  readonly flush?: "always" | "interval";
  readonly partitions?: number;
}

export class TopicAdmin {
  private sharedReplicas = AUTO_REPLICAS;
  private nextId = FIRST_ID;

  constructor(
    private readonly world: World,
    private readonly oracle: Oracle,
    private readonly clients: Clients,
  ) {}

  /** All topics get the same slot, so that few shared groups have several partitions each. */
  foundCluster(wanted = this.random.pick(REPLICA_COUNTS)): void {
    this.sharedReplicas = wanted;
    const { etcd } = this.world;
    const catalog = {
      id: CATALOG_GROUP,
      wanted: EVERY_NODE,
      partition: { topicId: CATALOG_GROUP, index: 0 },
    };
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

  /** What is not given is drawn, here and below. */
  async create({
    engine = this.random.pick(ENGINE_NAMES),
    replicas = engine === "segment" ? this.random.pick(REPLICA_COUNTS) : this.sharedReplicas,
    flush = this.random.chance(0.3) ? "interval" : "always",
    partitions = engine === "segment" ? 1 : 1 + this.random.below(MAX_PARTITIONS),
  }: NewTopic = {}): Promise<void> {
    const { nowMs } = this.world.scheduler;
    const process = this.inCharge;
    if (!process) return;
    const definition = defineTopic({
      namespace: "default",
      placement: { engine, rule: "override" },
      settings: { ...DEFAULT_SETTINGS, replicas, flush },
      runs: [[0, partitions, engine]],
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

  switchEngine(engine = this.random.pick(ENGINE_NAMES)): void {
    this.redefine(() => ({ placement: { engine, rule: "override" } }));
  }

  /** A partition of a shared group splits off. */
  changeReplicas(replicas = this.random.pick(REPLICA_COUNTS)): void {
    const change = { replicas, minInSyncReplicas: this.random.pick([0, 0, 1]) };
    this.redefine(({ settings }) => ({ settings: { ...settings, ...change }, ownGroups: true }));
  }

  delete(): void {
    this.withTopic((process, topic) => {
      this.oracle.doom(topic.id);
      void this.log(process, topic, true);
    });
  }

  private get random(): Random {
    return this.world.scheduler.random;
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
    if (process && topics.length > 0) use(process, this.random.pick(topics));
  }

  private async log(process: SimProcess, topic: TopicRow, deleted = false): Promise<void> {
    this.world.scheduler.trace(() => `topic ${topic.id} ${deleted ? "deleted" : topic.definition.json}`);
    const record = catalogRecord(topic, this.clients.newValue(), { deleted });
    await this.clients.append(process, catalogPartitionOf(process.host), [record]);
  }
}
