import { chunksOf } from "../../common/lists";
import { Pacer } from "../../common/pacer";
import { firstIndexWhere } from "../../common/search";
import type { Topic } from "../types";
import { Trigrams } from "./trigrams";

const MAX_LEAF_TOPICS = 1_024;
/** No name holds it. */
const SEPARATOR = "\0";

interface Leaf {
  readonly topics: Topic[];
  /** Of the names in lower case, deleted ones included. */
  readonly trigrams: Trigrams;
  /** The names in lower case, joined, so that a search is a few native scans. Made on demand. */
  text: string | undefined;
}

function leafOf(topics: Topic[]): Leaf {
  const trigrams = new Trigrams();
  for (const { name } of topics) trigrams.add(name.toLowerCase());
  return { topics, trigrams, text: undefined };
}

const firstName = (leaf: Leaf): string => (leaf.topics[0] as Topic).name;
const lastName = (leaf: Leaf): string => (leaf.topics[leaf.topics.length - 1] as Topic).name;

/** Topics in name order, in short arrays, so that adding one to a million moves little. No leaf is empty. */
export class NameOrder {
  private readonly leaves: Leaf[] = [];

  constructor(topics: Topic[]) {
    topics.sort((a, b) => (a.name < b.name ? -1 : 1));
    for (const some of chunksOf(topics, MAX_LEAF_TOPICS / 2)) this.leaves.push(leafOf(some));
  }

  add(topic: Topic): void {
    const at = Math.min(this.leafIndexOf(topic.name), this.leaves.length - 1);
    const leaf = this.leaves[at];
    if (!leaf) {
      this.leaves.push(leafOf([topic]));
      return;
    }
    leaf.topics.splice(indexIn(leaf, topic.name), 0, topic);
    leaf.trigrams.add(topic.name.toLowerCase());
    leaf.text = undefined;
    if (leaf.topics.length > MAX_LEAF_TOPICS) {
      const half = MAX_LEAF_TOPICS / 2;
      this.leaves.splice(at, 1, leafOf(leaf.topics.slice(0, half)), leafOf(leaf.topics.slice(half)));
    }
  }

  delete(topic: Topic): void {
    const at = this.leafIndexOf(topic.name);
    const leaf = this.leaves[at] as Leaf;
    leaf.topics.splice(indexIn(leaf, topic.name), 1);
    leaf.text = undefined;
    if (leaf.topics.length === 0) this.leaves.splice(at, 1);
  }

  *all(): Generator<Topic> {
    for (const leaf of this.leaves) yield* leaf.topics;
  }

  firstFrom(name: string): Topic | undefined {
    const leaf = this.leaves[this.leafIndexOf(name)];
    return leaf?.topics[indexIn(leaf, name)];
  }

  /** Up to `limit` matches after the name `after`. With `counts`, it goes on to count every match. */
  async find(query: {
    readonly search: string;
    readonly where: ((topic: Topic) => boolean) | undefined;
    readonly nextFrom?: ((name: string) => string | undefined) | undefined;
    readonly after: string;
    readonly limit: number;
    readonly counts: boolean;
  }): Promise<{ items: Topic[]; total: number }> {
    const { where, nextFrom = (name) => name, after, limit, counts } = query;
    const search = query.search.toLowerCase();
    const items: Topic[] = [];
    let total = 0;
    if (search.includes(SEPARATOR)) return { items, total };
    const pacer = new Pacer();
    for (let at = counts ? 0 : this.leafIndexOf(after); at < this.leaves.length; at++) {
      const leaf = this.leaves[at] as Leaf;
      const next = nextFrom(firstName(leaf));
      if (next === undefined) break;
      if (next > lastName(leaf) || !leaf.trigrams.mayHold(search)) continue;
      const fillsPage = items.length < limit && lastName(leaf) > after;
      if (!fillsPage && !counts && items.length >= limit) break;
      if (!fillsPage && !where) {
        total += countMatches(leaf, search);
      } else {
        const matches = matchesIn(leaf, search).filter((topic) => !where || where(topic));
        total += matches.length;
        if (fillsPage)
          items.push(...matches.filter(({ name }) => name > after).slice(0, limit - items.length));
      }
      if (!pacer.due) continue;
      const reached = lastName(leaf);
      await pacer.rest();
      // Leaves may have been split or removed meanwhile.
      at = firstIndexWhere(this.leaves.length, (each) => firstName(this.leaves[each] as Leaf) > reached) - 1;
    }
    return { items, total };
  }

  private leafIndexOf(name: string): number {
    return firstIndexWhere(this.leaves.length, (at) => lastName(this.leaves[at] as Leaf) >= name);
  }
}

function indexIn({ topics }: Leaf, name: string): number {
  return firstIndexWhere(topics.length, (at) => (topics[at] as Topic).name >= name);
}

function textOf(leaf: Leaf): string {
  leaf.text ??= `${leaf.topics.map(({ name }) => name).join(SEPARATOR)}${SEPARATOR}`.toLowerCase();
  return leaf.text;
}

function matchesIn(leaf: Leaf, search: string): Topic[] {
  if (search === "") return leaf.topics;
  if (!textOf(leaf).includes(search)) return [];
  const names = textOf(leaf).split(SEPARATOR);
  return leaf.topics.filter((_, at) => (names[at] as string).includes(search));
}

function countMatches(leaf: Leaf, search: string): number {
  const { topics } = leaf;
  // In name order, what the first and last names both start with, all start with.
  const [first, last] = [firstName(leaf), lastName(leaf)];
  const start = first.slice(0, search.length);
  if (last.startsWith(start) && start.toLowerCase() === search) return topics.length;
  const text = textOf(leaf);
  let count = 0;
  for (
    let at = text.indexOf(search);
    at >= 0;
    at = text.indexOf(search, text.indexOf(SEPARATOR, at + search.length))
  ) {
    count++;
  }
  return count;
}
