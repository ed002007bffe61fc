/** The first few of very many items, in little memory and with no long sort. */
export class Top<Item> {
  private readonly kept: Item[] = [];
  /** No item from here on can be among them. */
  private bound: Item | undefined;

  constructor(
    private readonly limit: number,
    private readonly order: (a: Item, b: Item) => number,
  ) {}

  add(item: Item): void {
    if (this.bound !== undefined && this.order(item, this.bound) >= 0) return;
    if (this.kept.push(item) > 4 * this.limit) this.bound = this.items().at(-1);
  }

  items(): Item[] {
    this.kept.sort(this.order).splice(this.limit);
    return this.kept;
  }
}
