import type { Scope } from "../../harness/scope";
import { exchange } from "../frame-socket";
import {
  type ClientCodec,
  CREATE_TOPICS,
  DELETE_TOPICS,
  DESCRIBE_CONFIGS,
  FIND_COORDINATOR,
  INCREMENTAL_ALTER_CONFIGS,
  isAccepted,
  LIST_OFFSETS,
  METADATA,
  REQUEST_TIMEOUT_MS,
  requireNoError,
} from "./codecs";

/** Kafka's controller takes 10,000 metadata records at once, and a topic with its configs makes several. */
const TOPICS_PER_REQUEST = 1000;
const TOPIC_RESOURCE = 2;
const BROKER_RESOURCE = 4;
const KEY_TYPE = { group: 0, transaction: 1 };
const LATEST = -1;

export type Configs = Readonly<Record<string, string>>;

export interface TopicShape {
  readonly partitions: number;
  readonly configs: Configs;
  /** 1 unless given. */
  readonly replicas?: number;
}

export interface PartitionPlace {
  readonly index: number;
  /** Of its leader, if it has one. */
  readonly port: number | undefined;
  readonly inSync: number;
}

const listOf = (configs: Configs): { name: string; value: string }[] =>
  Object.entries(configs).map(([name, value]) => ({ name, value }));

function* chunksOf(names: readonly string[]): Generator<readonly string[]> {
  for (let at = 0; at < names.length; at += TOPICS_PER_REQUEST)
    yield names.slice(at, at + TOPICS_PER_REQUEST);
}

export class KafkaAdmin {
  constructor(
    private readonly scope: Scope,
    private readonly port: number,
  ) {}

  /** Resolves once the last topic has its leaders, which in Kafka is after the answer. */
  async createTopics(
    names: readonly string[],
    { partitions, configs, replicas = 1 }: TopicShape,
  ): Promise<void> {
    const shape = { partitionCount: partitions, replicationFactor: replicas, configs: listOf(configs) };
    for (const chunk of chunksOf(names)) {
      const topics = chunk.map((name) => ({ name, ...shape }));
      const response = await this.call(CREATE_TOPICS, { topics, timeoutMs: REQUEST_TIMEOUT_MS });
      for (const topic of response.topics)
        requireNoError("CreateTopics", topic.errorCode, topic.errorMessage);
    }
    const last = names.slice(-TOPICS_PER_REQUEST);
    await this.scope.until(async () => {
      const places = await this.placesOf(last);
      if (places.length < last.length * partitions || places.some(({ inSync }) => inSync < replicas))
        return false;
      let served = 0;
      for (const port of new Set(places.flatMap(({ port }) => port ?? []))) {
        const offsets = await new KafkaAdmin(this.scope, port).endOffsets(last, partitions);
        served += offsets.filter((offset) => offset >= 0).length;
      }
      return served === places.length;
    });
  }

  /** The partitions of each topic, in order. */
  async placesOf(names: readonly string[]): Promise<PartitionPlace[]> {
    const request = { topics: names.map((name) => ({ name })), allowAutoTopicCreation: false };
    const { brokers, topics } = await this.call(METADATA, request);
    const partitionsByName = new Map(topics.map(({ name, partitions }) => [name, partitions]));
    return names.flatMap((name) =>
      (partitionsByName.get(name) ?? [])
        .toSorted((a, b) => a.index - b.index)
        .map(({ index, leader, isr }) => ({
          index,
          port: brokers.find(({ nodeId }) => nodeId === leader)?.port,
          inSync: isr.length,
        })),
    );
  }

  async deleteTopics(names: readonly string[]): Promise<void> {
    for (const chunk of chunksOf(names)) {
      const response = await this.call(DELETE_TOPICS, { names: chunk, timeoutMs: REQUEST_TIMEOUT_MS });
      for (const { errorCode } of response.topics) requireNoError("DeleteTopics", errorCode);
    }
  }

  /** Of the first `partitionCount` partitions of each topic. One that cannot be served gives -1. */
  async endOffsets(names: readonly string[], partitionCount = 1): Promise<number[]> {
    const partitions = Array.from({ length: partitionCount }, (_, index) => ({ index, timestamp: LATEST }));
    const offsets: number[] = [];
    for (const chunk of chunksOf(names)) {
      const { topics } = await this.call(LIST_OFFSETS, {
        topics: chunk.map((name) => ({ name, partitions })),
      });
      offsets.push(...topics.flatMap((topic) => topic.partitions.map(({ offset }) => offset)));
    }
    return offsets;
  }

  /** Changes defaults of a running Apache Kafka, for all its topics. */
  setBrokerDefaults(configs: Configs): Promise<void> {
    return this.alterConfigs(BROKER_RESOURCE, "", configs);
  }

  /** Resolves once the broker shows the new values, which in Kafka is after the answer. */
  async setTopicConfigs(name: string, configs: Configs): Promise<void> {
    await this.alterConfigs(TOPIC_RESOURCE, name, configs);
    const resources = [{ type: TOPIC_RESOURCE, name, configNames: Object.keys(configs) }];
    await this.scope.until(async () => {
      const [shown] = (await this.call(DESCRIBE_CONFIGS, { resources })).resources;
      const taken = shown?.configs.filter((config) => configs[config.name] === config.value);
      return taken?.length === Object.keys(configs).length;
    });
  }

  /** The first call makes the broker create the coordinators' internal topic. */
  untilCoordinating(kind: keyof typeof KEY_TYPE): Promise<void> {
    const request = { key: "bench", keyType: KEY_TYPE[kind] };
    return this.scope.until(async () =>
      isAccepted("FindCoordinator", (await this.call(FIND_COORDINATOR, request)).errorCode),
    );
  }

  async call<Request, Response>(
    codec: ClientCodec<Request, Response>,
    request: NoInfer<Request>,
  ): Promise<Response> {
    return codec.read(await exchange(this.scope, this.port, codec.write(request)), 0);
  }

  private async alterConfigs(type: number, name: string, configs: Configs): Promise<void> {
    const { resources } = await this.call(INCREMENTAL_ALTER_CONFIGS, {
      resources: [{ type, name, configs: listOf(configs) }],
    });
    for (const result of resources) requireNoError("AlterConfigs", result.errorCode, result.errorMessage);
  }
}
