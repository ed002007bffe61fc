import { filterMatches, filtersOverlap, levelEnd } from "./mqtt-filter";

/** Stands for all the levels below the last one that it shares with another filter. */
class Leaf<Value> {
  constructor(
    readonly filter: string,
    public value: Value,
  ) {}
}

/** Has at least two filters below it, unless it is the root. */
class Branch<Value> {
  /** The filter that has no further level. */
  end: Leaf<Value> | undefined;
  plus: Node<Value> | undefined;
  hash: Leaf<Value> | undefined;
  named: Map<string, Node<Value>> | undefined;

  child(level: string | undefined): Node<Value> | undefined {
    if (level === undefined) return this.end;
    return level === "+" ? this.plus : level === "#" ? this.hash : this.named?.get(level);
  }

  setChild(level: string | undefined, node: Node<Value> | undefined): void {
    if (level === undefined) this.end = node as Leaf<Value> | undefined;
    else if (level === "#") this.hash = node as Leaf<Value> | undefined;
    else if (level === "+") this.plus = node;
    else if (node) this.named = (this.named ?? new Map()).set(level, node);
    else if (this.named?.delete(level) && this.named.size === 0) this.named = undefined;
  }

  *children(): Generator<Node<Value>> {
    for (const node of [this.end, this.plus, this.hash]) if (node) yield node;
    if (this.named) yield* this.named.values();
  }
}

type Node<Value> = Leaf<Value> | Branch<Value>;

/**
 * A map whose keys are valid MQTT filters. A match takes time by the levels of the name and the filters that
 * fit them, not by how many there are. A filter costs one small object, and a branch only where two part.
 */
export class FilterTrie<Value> {
  size = 0;
  private readonly root = new Branch<Value>();

  get(filter: string): Value | undefined {
    const levels = filter.split("/");
    let node: Node<Value> | undefined = this.root;
    for (let depth = 0; node instanceof Branch; depth++) node = node.child(levels[depth]);
    return node?.filter === filter ? node.value : undefined;
  }

  set(filter: string, value: Value): void {
    const levels = filter.split("/");
    for (let depth = 0, branch = this.root; ; depth++) {
      const node = branch.child(levels[depth]);
      if (node instanceof Branch) branch = node;
      else if (!node || node.filter === filter) {
        if (!node) this.size++;
        branch.setChild(levels[depth], new Leaf(filter, value));
        return;
      } else {
        const fork = new Branch<Value>();
        fork.setChild(node.filter.split("/")[depth + 1], node);
        branch.setChild(levels[depth], fork);
        branch = fork;
      }
    }
  }

  delete(filter: string): boolean {
    const levels = filter.split("/");
    const path: Branch<Value>[] = [];
    let node: Node<Value> | undefined = this.root;
    for (; node instanceof Branch; node = node.child(levels[path.length - 1])) path.push(node);
    if (node?.filter !== filter) return false;
    this.size--;
    let remainder: Leaf<Value> | undefined;
    for (let branch = path.pop(); branch; branch = path.pop()) {
      branch.setChild(levels[path.length], remainder);
      const [only, another] = branch.children();
      if (another || only instanceof Branch) break;
      remainder = only;
    }
    return true;
  }

  /** Adds the value of each filter that matches a topic name to `found`, in no set order, and returns that. */
  match(name: string, found: Value[] = []): Value[] {
    if (this.size > 0) collect(this.root, name, 0, found);
    return found;
  }

  /** The entries whose filters share some name with `filter`. */
  *overlapping(filter: string): Generator<[filter: string, value: Value]> {
    for (const leaf of leavesNear(this.root, filter.split("/"), 0))
      if (filtersOverlap(filter, leaf.filter)) yield [leaf.filter, leaf.value];
  }

  *entries(): Generator<[filter: string, value: Value]> {
    for (const { filter, value } of leavesNear(this.root, ["#"], 0)) yield [filter, value];
  }
}

/** `start` is where the name's next level starts, or past its end if it has no more. */
function collect<Value>(node: Node<Value>, name: string, start: number, found: Value[]): void {
  if (node instanceof Leaf) {
    if (filterMatches(node.filter, name)) found.push(node.value);
    return;
  }
  const takesWildcards = start > 0 || name[0] !== "$";
  if (node.hash && takesWildcards) found.push(node.hash.value);
  if (start > name.length) {
    if (node.end) found.push(node.end.value);
    return;
  }
  const end = levelEnd(name, start);
  if (node.plus && takesWildcards) collect(node.plus, name, end + 1, found);
  const named = node.named?.get(name.slice(start, end));
  if (named) collect(named, name, end + 1, found);
}

/** All that may overlap a filter with these levels. */
function* leavesNear<Value>(
  node: Node<Value> | undefined,
  levels: readonly string[],
  depth: number,
): Generator<Leaf<Value>> {
  if (node instanceof Leaf) yield node;
  if (!(node instanceof Branch)) return;
  const level = levels[depth];
  const isWild = level === "+" || level === "#";
  for (const child of isWild ? node.children() : [node.child(level), node.plus, node.hash])
    yield* leavesNear(child, levels, level === "#" ? depth : depth + 1);
}
