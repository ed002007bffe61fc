import { AmqpError } from "../../wire/errors";

const MIN_SLACK = 1024;

export type Take<Owner, Item> = (owner: Owner, item: Item, tag: number) => void;

/**
 * A channel's deliveries that await an answer, by tag. Recent ones lie in arrays, and cost no object. Those that
 * stay while later ones go move to a map, so memory follows their count and not the span of their tags.
 */
export class Unacked<Owner, Item> {
  private owners: (Owner | undefined)[] = [];
  private items: (Item | undefined)[] = [];
  /** The tag of index 0. */
  private baseTag = 1;
  /** The arrays are empty below it. */
  private head = 0;
  private recentCount = 0;
  /** In the order of their tags, all below the head. */
  private stragglers = new Map<number, readonly [Owner, Item]>();

  get size(): number {
    return this.recentCount + this.stragglers.size;
  }

  /** Returns its tag. */
  add(owner: Owner, item: Item): number {
    if (this.owners.length >= MIN_SLACK + 4 * this.recentCount) this.shrink();
    this.recentCount++;
    this.items.push(item);
    return this.baseTag + this.owners.push(owner) - 1;
  }

  /** A tag for a delivery that needs no answer. */
  skipTag(): number {
    if (this.owners.length >= MIN_SLACK + 4 * this.recentCount) this.shrink();
    this.items.push(undefined);
    return this.baseTag + this.owners.push(undefined) - 1;
  }

  /** With `isMultiple`, all up to `tag`, or all of them for tag 0. */
  take(tag: number, isMultiple: boolean, take: Take<Owner, Item>): void {
    const takesAll = isMultiple && tag === 0;
    const index = tag - this.baseTag;
    const isRecent = index >= this.head && index < this.owners.length && this.owners[index] !== undefined;
    if (!takesAll && !isRecent && !this.stragglers.has(tag)) {
      throw new AmqpError("PRECONDITION_FAILED", `unknown delivery tag ${tag}`);
    }
    if (isMultiple) this.takeUpTo(takesAll ? this.baseTag + this.owners.length - 1 : tag, take);
    else if (isRecent) this.takeRecent(index, take);
    else this.takeStraggler(tag, take);
  }

  /** Undoes `take`. */
  restore(entries: Iterable<{ tag: number; owner: Owner; item: Item }>): void {
    const stragglerCount = this.stragglers.size;
    for (const { tag, owner, item } of entries) {
      const index = tag - this.baseTag;
      if (index < this.head) this.stragglers.set(tag, [owner, item]);
      else {
        this.owners[index] = owner;
        this.items[index] = item;
        this.recentCount++;
      }
    }
    if (this.stragglers.size > stragglerCount) {
      this.stragglers = new Map([...this.stragglers].sort(([one], [other]) => one - other));
    }
  }

  private takeUpTo(lastTag: number, take: Take<Owner, Item>): void {
    if (this.stragglers.size > 0) {
      for (const tag of this.stragglers.keys()) {
        if (tag > lastTag) break;
        this.takeStraggler(tag, take);
      }
    }
    for (; this.head <= lastTag - this.baseTag; this.head++) this.takeRecent(this.head, take);
  }

  private takeRecent(index: number, take: Take<Owner, Item>): void {
    const owner = this.owners[index];
    if (owner === undefined) return;
    const item = this.items[index] as Item;
    this.owners[index] = this.items[index] = undefined;
    this.recentCount--;
    take(owner, item, this.baseTag + index);
  }

  private takeStraggler(tag: number, take: Take<Owner, Item>): void {
    const [owner, item] = this.stragglers.get(tag) as readonly [Owner, Item];
    this.stragglers.delete(tag);
    take(owner, item, tag);
  }

  /** Keeps a stretch at the end that is twice as long as its entries could need. */
  private shrink(): void {
    const cut = Math.max(this.head, this.owners.length - 2 * this.recentCount);
    const keep: Take<Owner, Item> = (owner, item, tag) => this.stragglers.set(tag, [owner, item]);
    for (let index = this.head; index < cut; index++) this.takeRecent(index, keep);
    this.owners = this.owners.slice(cut);
    this.items = this.items.slice(cut);
    this.baseTag += cut;
    this.head = 0;
  }
}
