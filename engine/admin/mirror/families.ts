/** The mirror and the lake as Prometheus metrics. A node with no mirror has none, and not a lag of 0. */
import { counter, type Family, gauge } from "../../metrics/prometheus";
import type { LakeTopicStatus } from "../../mirror/lake/types";
import type { MirrorStatus } from "../../mirror/types";

/** Series by topic are bounded. Those in trouble come first. */
const MAX_LAKE_TOPICS = 200;

export function mirrorFamilies(status: MirrorStatus): Family[] {
  if (status.mode === "off") return [];
  const reading = [
    gauge("mirror_cold_bytes", "Log files that only the bucket holds", status.coldBytes),
    gauge("mirror_arriving_bytes", "What is still to arrive after a restore", status.arrivingBytes),
    gauge("mirror_damaged_objects", "Objects that are missing or damaged", status.damagedObjects.length),
  ];
  if (status.mode === "read-only") return reading;
  return [
    gauge("mirror_lag_bytes", "What the logs hold and the mirror does not", status.lagBytes),
    gauge("mirror_lag_seconds", "How long ago the mirror last had everything", status.lagMs / 1000),
    gauge("mirror_failing", "1 while the mirror cannot be written", Number(status.failure !== undefined)),
    gauge("mirror_standbys", "Standbys that are registered", status.standbys.length),
    gauge(
      "mirror_standbys_alive",
      "Those that are alive",
      status.standbys.filter((each) => each.isAlive).length,
    ),
    gauge(
      "mirror_lease_lapsed",
      "1 while the node acknowledges nothing for want of its lease",
      Number(status.leaseLapsed),
    ),
    gauge("mirror_stored_bytes", "What the newest manifest names", status.storedBytes),
    counter("mirror_uploaded_bytes_total", "Bytes sent to the mirror", status.uploadedBytes),
    ...reading,
  ];
}

export function lakeFamilies(topics: readonly LakeTopicStatus[]): Family[] {
  if (topics.length === 0) return [];
  const troubleOf = ({ failure, missed }: LakeTopicStatus): number => Number(Boolean(failure ?? missed));
  const shown = topics
    .toSorted((a, b) => troubleOf(b) - troubleOf(a) || b.lagMs - a.lagMs)
    .slice(0, MAX_LAKE_TOPICS);
  const family = (name: string, help: string, of: (topic: LakeTopicStatus) => number): Family =>
    (name.endsWith("_total") ? counter : gauge)(
      `lake_${name}`,
      help,
      shown.map((topic) => ({ labels: { topic: topic.name }, value: of(topic) })),
    );
  return [
    family("lag_seconds", "The age of the oldest message that the lake lacks", ({ lagMs }) => lagMs / 1000),
    family("failing", "1 while the lake cannot be written", ({ failure }) => Number(failure !== undefined)),
    family("missed_offsets", "Offsets that never reached the lake", ({ missed }) => missed?.offsets ?? 0),
    family("written_bytes_total", "Bytes of Parquet written", ({ written }) => written.bytes),
  ];
}
