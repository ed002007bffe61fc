/**
 * Binding keys by their words, where `*` is one word and `#` any number. A match keeps the set of nodes that the
 * words so far could have reached, and never backtracks, so no pattern costs more than its words times the key's.
 */
class TrieNode<Value> {
  children: Map<string, TrieNode<Value>> | undefined;
  /** Of the patterns that end here. */
  values: Set<Value> | undefined;
  /** The step of a match at which it was last reached. */
  reachedAt = 0;

  constructor(
    readonly parent: TrieNode<Value> | undefined,
    readonly word: string,
  ) {}
}

/** An empty key has no words, and `.` has two empty ones. */
const wordsOf = (key: string): string[] => (key === "" ? [] : key.split("."));

const patternOf = (key: string): string[] =>
  wordsOf(key).filter((word, at, words) => word !== "#" || words[at - 1] !== "#");

export class TopicTrie<Value> {
  private readonly root = new TrieNode<Value>(undefined, "");
  private step = 0;

  add(bindingKey: string, value: Value): void {
    let node = this.root;
    for (const word of patternOf(bindingKey)) {
      node.children ??= new Map();
      const child = node.children.get(word) ?? new TrieNode(node, word);
      node.children.set(word, child);
      node = child;
    }
    node.values ??= new Set();
    node.values.add(value);
  }

  delete(bindingKey: string, value: Value): void {
    let node: TrieNode<Value> | undefined = this.root;
    for (const word of patternOf(bindingKey)) node = node?.children?.get(word);
    node?.values?.delete(value);
    for (; node?.parent && !node.values?.size && !node.children?.size; node = node.parent)
      node.parent.children?.delete(node.word);
  }

  /** Adds to `found` the value of each pattern that matches, once. */
  match(routingKey: string, found: Value[]): void {
    let reached: TrieNode<Value>[] = [];
    this.step++;
    this.reach(this.root, reached);
    for (const word of wordsOf(routingKey)) {
      const next: TrieNode<Value>[] = [];
      this.step++;
      for (const node of reached) {
        if (node.word === "#") this.reach(node, next);
        this.reach(node.children?.get(word), next);
        this.reach(node.children?.get("*"), next);
      }
      reached = next;
    }
    for (const { values } of reached) if (values) for (const value of values) found.push(value);
  }

  /** A `#` may stand for no word, so one that follows is reached too. */
  private reach(node: TrieNode<Value> | undefined, reached: TrieNode<Value>[]): void {
    if (!node || node.reachedAt === this.step) return;
    node.reachedAt = this.step;
    reached.push(node);
    this.reach(node.children?.get("#"), reached);
  }
}
