import type { EngineName } from "../../storage/types";
import { describePlacement, type Placement } from "../policy";
import { DEFAULT_SETTINGS } from "../settings";
import type { Namespace, StorageChoice, TopicSettings } from "../types";

/** Partitions made together: their ids follow one another from the topic's id plus `idStep`. */
export type PartitionRun = readonly [idStep: number, count: number, firstEngine: EngineName];

/** All of a topic but its name and id. Topics that are alike share one, so each costs next to no heap. */
export interface Definition {
  readonly namespace: Namespace;
  readonly placement: Placement;
  readonly settings: TopicSettings;
  readonly runs: readonly PartitionRun[];
  readonly partitionCount: number;
  readonly storage: StorageChoice;
  /** Its stored form. */
  readonly json: Buffer;
}

export type DefinitionFields = Pick<Definition, "namespace" | "placement" | "settings" | "runs">;

const MAX_SHARED = 4_096;
const shared = new Map<string, Definition>();

export function defineTopic({ namespace, placement, settings, runs }: DefinitionFields): Definition {
  const changed = Object.entries(settings).filter(
    ([name, value]) => value !== DEFAULT_SETTINGS[name as keyof TopicSettings],
  );
  return parseDefinition(
    JSON.stringify({
      ...(namespace === "default" ? {} : { namespace }),
      engine: placement.engine,
      rule: placement.rule,
      runs,
      ...Object.fromEntries(changed),
    }),
  );
}

export function parseDefinition(json: string): Definition {
  let definition = shared.get(json);
  if (definition) return definition;
  const { namespace = "default", engine, rule, runs, ...settings } = JSON.parse(json);
  definition = {
    namespace,
    placement: { engine, rule },
    settings: { ...DEFAULT_SETTINGS, ...settings },
    runs,
    partitionCount: (runs as PartitionRun[]).reduce((sum, [, count]) => sum + count, 0),
    storage: describePlacement({ engine, rule }),
    json: Buffer.from(json),
  };
  if (shared.size >= MAX_SHARED) shared.clear();
  shared.set(json, definition);
  return definition;
}
