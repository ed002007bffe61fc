/**
 * Where a topic that MQTT makes begins: above the offsets of every topic that has vanished, so that no name has
 * to be remembered. It is the `firstOffset` of an internal topic with no partitions, so it is stored and
 * replicated with the catalog.
 */
import { AUTO_REPLICAS } from "../../cluster/group-state";
import { DEFAULT_SETTINGS } from "../settings";
import type { CatalogState } from "./catalog-state";
import { defineTopic } from "./definition";
import { TopicRow } from "./topic-row";

/** Part of the stored format. No topic or group is ever given this id. */
export const RETURN_OFFSET_ID = 2;
const NAME = "vanished-topics";
/** It rises seldom, so that the topics made meanwhile share one definition. */
const STEP = 1_000_000;

export const returnOffsetIn = ({ topics }: CatalogState): number =>
  topics.get(RETURN_OFFSET_ID)?.definition.firstOffset ?? 0;

export function returnOffsetRow(endOffset: number, now: number): TopicRow {
  const definition = defineTopic({
    namespace: "internal",
    placement: { engine: "kv", rule: "internal" },
    settings: DEFAULT_SETTINGS,
    runs: [],
    groupReplicas: AUTO_REPLICAS,
    ownGroups: false,
    firstOffset: Math.ceil(endOffset / STEP) * STEP,
  });
  return new TopicRow(RETURN_OFFSET_ID, NAME, now, 0, definition);
}
