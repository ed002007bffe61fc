import { isDeepStrictEqual } from "node:util";
import { AUTO_REPLICAS } from "../../cluster/group-state";
import type { EngineName } from "../../storage/types";
import { describePlacement, type Placement } from "../policy";
import { DEFAULT_SETTINGS, ORIGIN_SETTINGS } from "../settings";
import type { Namespace, StorageChoice, TopicRequest, TopicSettings } from "../types";

/** Partitions made together: their ids follow one another from the topic's id plus `idStep`. */
export type PartitionRun = readonly [idStep: number, count: number, firstEngine: EngineName];

/** All of a topic but its name and id. Topics that are alike share one, so each costs next to no heap. */
export interface Definition {
  readonly namespace: Namespace;
  readonly placement: Placement;
  readonly settings: TopicSettings;
  readonly runs: readonly PartitionRun[];
  /** The `replicas` that it was made with, which picks its shared groups. */
  readonly groupReplicas: number;
  /** No shared group fits its settings, so each partition has a group of its own or is about to. For good. */
  readonly ownGroups: boolean;
  readonly origin?: TopicRequest["origin"];
  /** Its `segment` partitions belong to shared groups too, as those of a topic made with an origin do. For good. */
  readonly sharedSegments?: boolean;
  /** Where its first partition began: above the offsets of any namesake that vanished. */
  readonly firstOffset?: number;
  /** It takes no appends, while the nodes agree that it is empty. Any change ends that. */
  readonly vanishing?: boolean;
  /** MQTT made it, and no one has changed it. */
  readonly mayVanish: boolean;
  readonly partitionCount: number;
  readonly storage: StorageChoice;
  /** Its stored form. */
  readonly json: Buffer;
}

export type DefinitionFields = Omit<Definition, "mayVanish" | "partitionCount" | "storage" | "json">;

/** Whether partitions that were made on `firstEngine` began in shared replica groups. */
export const beganShared = (definition: Definition, firstEngine: EngineName): boolean =>
  firstEngine !== "segment" || definition.sharedSegments === true;

const MAX_SHARED = 4_096;
/** A definition with a schema can be large. */
const MAX_SHARED_CHARACTERS = 4 * 1024 * 1024;
const shared = new Map<string, Definition>();
let sharedCharacters = 0;

export function defineTopic(fields: DefinitionFields): Definition {
  const { namespace, placement, settings, runs, groupReplicas, ownGroups, origin } = fields;
  const changed = Object.entries(settings).filter(
    ([name, value]) => value !== DEFAULT_SETTINGS[name as keyof TopicSettings],
  );
  return parseDefinition(
    JSON.stringify({
      ...(namespace === "default" ? {} : { namespace }),
      engine: placement.engine,
      rule: placement.rule,
      runs,
      ...(groupReplicas === AUTO_REPLICAS ? {} : { groupReplicas }),
      ...(ownGroups ? { ownGroups } : {}),
      // What is undefined is not stored.
      origin: origin && { kind: origin.kind, durable: origin.durable },
      sharedSegments: fields.sharedSegments || undefined,
      firstOffset: fields.firstOffset || undefined,
      vanishing: fields.vanishing || undefined,
      ...Object.fromEntries(changed),
    }),
  );
}

export function parseDefinition(json: string): Definition {
  let definition = shared.get(json);
  if (definition) return definition;
  const {
    namespace = "default",
    engine,
    rule,
    runs,
    groupReplicas = AUTO_REPLICAS,
    ownGroups = false,
    origin,
    sharedSegments = false,
    firstOffset = 0,
    vanishing = false,
    ...settings
  } = JSON.parse(json);
  const partitionCount = (runs as PartitionRun[]).reduce((sum, [, count]) => sum + count, 0);
  const isAsMqttMadeIt = isDeepStrictEqual(settings, { retentionMs: ORIGIN_SETTINGS.mqtt.retentionMs });
  definition = {
    namespace,
    placement: { engine, rule },
    settings: { ...DEFAULT_SETTINGS, ...settings },
    runs,
    groupReplicas,
    ownGroups,
    origin,
    sharedSegments,
    firstOffset,
    vanishing,
    mayVanish: origin?.kind === "mqtt" && rule !== "override" && partitionCount === 1 && isAsMqttMadeIt,
    partitionCount,
    storage: describePlacement({ engine, rule }),
    json: Buffer.from(json),
  };
  if (shared.size >= MAX_SHARED || sharedCharacters >= MAX_SHARED_CHARACTERS) {
    shared.clear();
    sharedCharacters = 0;
  }
  sharedCharacters += json.length;
  shared.set(json, definition);
  return definition;
}
