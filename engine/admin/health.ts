/** Which topics a damaged file or a failed log touches. On a sound node this costs nothing. */
import { holdersOf } from "../cluster/group-state";
import { Pacer } from "../common/pacer";
import type { Span, Topic } from "../topics/types";
import type { Broker, StorageStatus } from "../types";
import type { TopicHealth } from "./types";

const SEGMENTS_PER_READ = 1000;
/** Retention can take a topic out of a damaged file, so a survey does not hold for ever. */
const SURVEY_LIFE_MS = 30_000;

export interface Survey {
  readonly unhealthy: Map<number, TopicHealth>;
  /** Null where several topics share the file. */
  readonly topicByFile: Map<string, string | null>;
}

interface Finding {
  readonly health: TopicHealth;
  readonly damagedFiles: string[];
}

export function isSound({ damage, failures }: StorageStatus): boolean {
  return damage.length === 0 && failures.length === 0;
}

async function filesOf({ log, startOffset }: Span): Promise<string[]> {
  const files: string[] = [];
  for (let offset = startOffset; ; ) {
    const segments = await log.segments(offset, SEGMENTS_PER_READ);
    files.push(...segments.flatMap(({ file }) => file ?? []));
    const last = segments[SEGMENTS_PER_READ - 1];
    if (!last) return files;
    offset = last.endOffset;
  }
}

export class HealthCheck {
  private latest: { faults: string; result: Promise<Survey>; endedAt?: number } | undefined;
  private topicByFile: Survey["topicByFile"] = new Map();

  constructor(private readonly broker: Broker) {}

  async of(topic: Topic, status: StorageStatus): Promise<TopicHealth> {
    return isSound(status) ? "healthy" : (await this.examine(topic, status)).health;
  }

  /** Examines every topic, in slices, unless a recent survey saw the same faults. */
  survey(status: StorageStatus, maxAgeMs = SURVEY_LIFE_MS): Promise<Survey> {
    const faults = JSON.stringify([
      status.failures.length,
      [...new Set(status.damage.map(({ file }) => file))],
    ]);
    const { latest } = this;
    if (latest?.faults === faults && Date.now() - (latest.endedAt ?? Date.now()) <= maxAgeMs)
      return latest.result;

    const started: typeof latest = { faults, result: this.examineAll(status) };
    this.latest = started;
    // A failure reaches those who await the result.
    const end = (): void => {
      started.endedAt = Date.now();
    };
    started.result.then(end, end);
    return started.result;
  }

  /** Does not wait: it is null until a survey has ended. */
  topicOfFile(file: string, status: StorageStatus): string | null {
    void this.survey(status, Number.POSITIVE_INFINITY);
    return this.topicByFile.get(file) ?? null;
  }

  private async examineAll(status: StorageStatus): Promise<Survey> {
    const survey: Survey = { unhealthy: new Map(), topicByFile: new Map() };
    const pacer = new Pacer();
    for (const topic of [...this.broker.topics.all()]) {
      if (pacer.due) await pacer.rest();
      const { health, damagedFiles } = await this.examine(topic, status);
      if (health !== "healthy") survey.unhealthy.set(topic.id, health);
      for (const file of damagedFiles)
        survey.topicByFile.set(file, survey.topicByFile.has(file) ? null : topic.name);
    }
    this.topicByFile = survey.topicByFile;
    return survey;
  }

  /** Only the partitions led here decide the health, since a follower's copy is not served. */
  private async examine(topic: Topic, { damage }: StorageStatus): Promise<Finding> {
    const damagedFiles = new Set<string>();
    let health: TopicHealth = "healthy";
    for (let index = 0; index < topic.partitionCount && !topic.deleted; index++) {
      const partition = this.broker.topics.partition(topic, index);
      if (!partition || !holdersOf(partition.replicaState).includes(this.broker.nodeId)) continue;
      const leads = partition.role !== "other";
      for (const span of partition.spans) {
        if (leads && span.log.progress.failure) health = "failed";
        if (damage.length === 0 || span.engine === "memory" || topic.deleted) continue;
        for (const file of await filesOf(span)) {
          if (!damage.some((damaged) => damaged.file === file)) continue;
          damagedFiles.add(file);
          if (leads && health === "healthy") health = "damaged";
        }
      }
    }
    return { health, damagedFiles: [...damagedFiles] };
  }
}
