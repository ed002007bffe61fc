import { BrokerError } from "../../common/errors";
import { FilterTrie } from "../../common/filter-trie";
import type { Topic } from "../types";

/** Which topic captures which MQTT filter. */
export class Captures {
  /** Two topics have one filter only on a node that is halfway through a compacted catalog. */
  private readonly trie = new FilterTrie<readonly Topic[]>();

  topicOf(mqttTopic: string): Topic | undefined {
    return this.trie.size === 0 ? undefined : this.trie.match(mqttTopic)[0]?.[0];
  }

  within(filter: string): Set<Topic> {
    return new Set([...this.trie.overlapping(filter)].flatMap(([, topics]) => topics));
  }

  add(topic: Topic): void {
    for (const filter of topic.settings.mqttFilters)
      this.trie.set(filter, [topic, ...(this.trie.get(filter) ?? [])]);
  }

  delete(topic: Topic): void {
    for (const filter of topic.settings.mqttFilters) {
      const others = this.trie.get(filter)?.filter((each) => each !== topic) ?? [];
      if (others.length > 0) this.trie.set(filter, others);
      else this.trie.delete(filter);
    }
  }

  /** Throws if a topic of another name captures some of what `filters` match. */
  checkFree(name: string, filters: readonly string[]): void {
    const quote = JSON.stringify;
    for (const filter of filters) {
      for (const [taken, topics] of this.trie.overlapping(filter)) {
        const other = topics.find((topic) => topic.name !== name);
        if (!other) continue;
        throw new BrokerError(
          "INVALID_SETTING",
          `The filter ${quote(filter)} of ${quote(name)} overlaps ${quote(taken)}, which the topic ` +
            `${quote(other.name)} captures. A publish is stored in one topic only.`,
        );
      }
    }
  }
}
