/** Kafka's topic configs: those that stand for a setting, and those that are only kept. */
import type { TopicSettings, Topics } from "../../../topics/types";
import {
  anyList,
  deadlineMs,
  flag,
  int,
  invalidConfig,
  localLimit,
  long,
  MAX_LONG,
  oneListOf,
  oneOf,
  ratio,
  spelled,
  toggle,
  type ValueType,
} from "./value-types";

export interface SettingConfig {
  readonly setting: keyof TopicSettings;
  readonly type: ValueType<unknown>;
  readonly documentation: string;
}

export interface InertConfig {
  readonly type: ValueType<unknown>;
  readonly defaultText: string;
}

export const STORAGE_ENGINE = "storage.engine";

const setting = <Name extends keyof TopicSettings>(
  name: Name,
  type: ValueType<TopicSettings[Name]>,
  documentation: string,
): SettingConfig => ({ setting: name, type, documentation });

const inert = (type: ValueType<unknown>, defaultText: string): InertConfig => ({ type, defaultText });

const tableOf = <Config>(configs: Record<string, Config>): ReadonlyMap<string, Config> =>
  new Map(Object.entries(configs));

export const SETTING_CONFIGS = tableOf({
  "cleanup.policy": setting(
    "cleanupPolicy",
    oneListOf("delete", "compact", "compact,delete"),
    "Whether old records go by retention, by compaction or by both.",
  ),
  "delete.retention.ms": setting("tombstoneRetentionMs", long(), "How long compaction keeps a tombstone."),
  "max.compaction.lag.ms": setting(
    "maxCompactionLagMs",
    deadlineMs,
    "How long a record waits for compaction at most.",
  ),
  "max.message.bytes": setting("maxMessageBytes", int(), "The largest batch that the topic takes."),
  "message.timestamp.type": setting(
    "timestampType",
    spelled({ create: "CreateTime", append: "LogAppendTime" }),
    "Whether records carry their producer's time or the broker's.",
  ),
  "min.compaction.lag.ms": setting(
    "minCompactionLagMs",
    long(),
    "How long compaction leaves a record alone.",
  ),
  "min.insync.replicas": setting(
    "minInSyncReplicas",
    int(1),
    "Writes are refused while fewer replicas are in sync.",
  ),
  "retention.bytes": setting("retentionBytes", long(), "What a partition keeps. -1 is unlimited."),
  "retention.ms": setting(
    "retentionMs",
    long(),
    "How long records are kept after their append. -1 is unlimited.",
  ),
  "segment.bytes": setting("segmentBytes", int(), "The size at which the segment engine starts a new file."),
  "segment.ms": setting("segmentMs", deadlineMs, "The age at which the segment engine starts a new file."),
  "dedup.window.ms": setting(
    "dedupWindowMs",
    long(),
    "How long the HTTP API remembers message ids. 0 is off.",
  ),
  "lake.enable": setting(
    "lake",
    toggle,
    "Whether records are also written to the mirror's bucket as Parquet.",
  ),
  "storage.flush": setting(
    "flush",
    oneOf("always", "interval"),
    "Whether a write is synced before it is acknowledged, or within a second.",
  ),
});

/** Kafka has no such configs, so a client that replaces all of a topic's configs does not mean these. */
export const OWN_CONFIGS: readonly string[] = [
  "dedup.window.ms",
  "lake.enable",
  "storage.flush",
  STORAGE_ENGINE,
];

const anyFlag = flag("true", "false");

const offWithoutMirror: ValueType<string> = {
  ...anyFlag,
  parse(text, name) {
    if (anyFlag.parse(text, name) === "false") return "false";
    throw invalidConfig(`${name} must be "false" on a node that runs without --mirror`);
  },
};

/** Checked, stored and described back, so that tools which manage topics see no drift. They have no effect. */
export const INERT_CONFIGS = tableOf({
  "compression.gzip.level": inert(int(), "-1"),
  "compression.lz4.level": inert(int(), "9"),
  "compression.type": inert(oneOf("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"), "producer"),
  "compression.zstd.level": inert(int(), "3"),
  "errors.deadletterqueue.group.enable": inert(anyFlag, "false"),
  "file.delete.delay.ms": inert(long(0), "0"),
  "flush.messages": inert(long(1), "1"),
  "flush.ms": inert(long(0), "0"),
  "follower.replication.throttled.replicas": inert(anyList, ""),
  "index.interval.bytes": inert(int(0), "0"),
  "leader.replication.throttled.replicas": inert(anyList, ""),
  "local.retention.bytes": inert(long(-2), "-2"),
  "local.retention.ms": inert(long(-2), "-2"),
  "max.decompressed.message.bytes": inert(int(1), "2147483639"),
  "message.downconversion.enable": inert(anyFlag, "false"),
  "message.timestamp.after.max.ms": inert(long(0), MAX_LONG),
  "message.timestamp.before.max.ms": inert(long(0), MAX_LONG),
  "message.timestamp.difference.max.ms": inert(long(0), MAX_LONG),
  "min.cleanable.dirty.ratio": inert(ratio, "0.5"),
  preallocate: inert(anyFlag, "false"),
  "remote.copy.lag.bytes": inert(long(-1), "-1"),
  "remote.copy.lag.ms": inert(long(-1), "0"),
  "remote.log.copy.disable": inert(anyFlag, "false"),
  "remote.log.delete.on.disable": inert(anyFlag, "false"),
  "remote.storage.enable": inert(offWithoutMirror, "false"),
  "segment.index.bytes": inert(int(4), "2147483647"),
  "segment.jitter.ms": inert(long(0), "0"),
  "unclean.leader.election.enable": inert(anyFlag, "false"),
});

const TIER_CONFIGS = tableOf({
  "local.retention.bytes": setting(
    "localRetentionBytes",
    localLimit,
    "What a partition keeps on the disk. Older files stay only in the mirror's bucket.",
  ),
  "local.retention.ms": setting(
    "localRetentionMs",
    localLimit,
    "How long files stay on the disk. Older ones stay only in the mirror's bucket.",
  ),
});

interface ConfigTables {
  readonly settings: ReadonlyMap<string, SettingConfig>;
  readonly inert: ReadonlyMap<string, InertConfig>;
}

const PLAIN: ConfigTables = { settings: SETTING_CONFIGS, inert: INERT_CONFIGS };
const MIRRORED: ConfigTables = {
  settings: new Map([...SETTING_CONFIGS, ...TIER_CONFIGS]),
  inert: new Map([...INERT_CONFIGS].filter(([name]) => !TIER_CONFIGS.has(name))).set(
    "remote.storage.enable",
    inert(anyFlag, "true"),
  ),
};

/** Both have the same names. As in Kafka, `local.retention.*` act only where there is remote storage. */
export const configTablesOf = ({ hasMirror }: Pick<Topics, "hasMirror">): ConfigTables =>
  hasMirror ? MIRRORED : PLAIN;

/** What these say of a topic that does not sync every write. Their usual defaults promise that it does. */
export const UNSYNCED_DEFAULTS = tableOf({ "flush.messages": MAX_LONG, "flush.ms": "1000" });
