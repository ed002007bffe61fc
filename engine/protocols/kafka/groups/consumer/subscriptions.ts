import type { TopicShape } from "./assignors";

/** The topics as they are now. */
export interface TopicSource {
  find(name: string): TopicShape | undefined;
  findById(id: number): TopicShape | undefined;
  matching(pattern: string): readonly TopicShape[];
}

/** About what storing them takes: each has quotes and a comma. */
export const sizeOfNames = (names: readonly string[]): number =>
  names.reduce((sum, name) => sum + name.length + 3, 0);

/** What one or more members of a group subscribe to. */
export class Subscription {
  /** As of the last `refresh`. */
  topics: readonly TopicShape[] = [];
  readonly key: string;
  readonly sizeBytes: number;

  constructor(
    /** Sorted, with no repeats. */
    readonly names: readonly string[],
    /** Empty for none. */
    readonly pattern: string,
  ) {
    this.key = JSON.stringify([names, pattern]);
    this.sizeBytes = sizeOfNames(names);
  }

  /** Returns whether a topic has come, gone or grown. */
  refresh(source: TopicSource): boolean {
    const named = this.names.flatMap((name) => source.find(name) ?? []);
    const topics = [...new Set([...named, ...(this.pattern ? source.matching(this.pattern) : [])])];
    const isSame = ({ id, partitionCount }: TopicShape, at: number): boolean =>
      id === this.topics[at]?.id && partitionCount === this.topics[at].partitionCount;
    if (topics.length === this.topics.length && topics.every(isSame)) return false;
    // Copies, since a topic's own fields follow its changes.
    this.topics = topics.map(({ id, name, partitionCount }) => ({ id, name, partitionCount }));
    return true;
  }
}

export const NO_SUBSCRIPTION = new Subscription([], "");

/** A group's subscriptions. Members that ask for the same share one, so work grows with their variety. */
export class Subscriptions {
  private byKey = new Map<string, Subscription>();

  constructor(private readonly source: TopicSource) {}

  of(names: readonly string[], pattern: string): Subscription {
    const wanted = new Subscription([...new Set(names)].sort(), pattern);
    const known = this.byKey.get(wanted.key);
    if (known) return known;
    this.byKey.set(wanted.key, wanted);
    wanted.refresh(this.source);
    return wanted;
  }

  keepOnly(used: readonly Subscription[]): void {
    this.byKey = new Map(used.map((subscription) => [subscription.key, subscription]));
  }

  /** Returns whether any has changed. */
  refresh(): boolean {
    return [...this.byKey.values()].map((subscription) => subscription.refresh(this.source)).includes(true);
  }

  topicNames(): Set<string> {
    return new Set([...this.byKey.values()].flatMap(({ topics }) => topics.map(({ name }) => name)));
  }
}
